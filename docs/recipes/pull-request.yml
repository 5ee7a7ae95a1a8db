# Checks the kernels that a project's tests launch, and marks the faulty lines in the pull request.
name: Kernels
on: pull_request
permissions:
  contents: read
  security-events: write
jobs:
  sanitize:
    # A machine that has a driver, Clang and cldoctor.
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      # With debugging information, the host's calls get their lines too.
      - run: cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build
      # Files are named from the folder that cldoctor runs in, so that must be the checkout's.
      - run: cldoctor sanitize --suppress ci/known-faults.txt -o kernels.sarif -- ctest --test-dir build
      - if: always()
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: kernels.sarif
