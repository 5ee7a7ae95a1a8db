# Fails when a driver update breaks something that worked in ci/opencl-baseline.json.
opencl:
  # A runner that has the GPU, its driver and cldoctor.
  tags: [gpu]
  script:
    - cldoctor --baseline ci/opencl-baseline.json -o report.xml -o report.zip
  artifacts:
    when: always
    paths: [report.zip]
    reports:
      junit: report.xml
