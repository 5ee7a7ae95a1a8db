# Fails when a driver update breaks something that worked in ci/opencl-baseline.json.
name: OpenCL
on:
  schedule:
    - cron: "0 3 * * *"
  workflow_dispatch:
jobs:
  drivers:
    # A machine that has the GPU, its driver and cldoctor.
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - run: cldoctor --baseline ci/opencl-baseline.json -o report.md -o report.zip
      - if: always()
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: cldoctor
          path: report.zip
