description: Even with resume points, the root is lost if C++ enters a script through the rectifier.
extends: win64-resume-points-fixed.yaml
functions:
  run:   { body: [call: { function: outer, args: 0 }] }
  outer: { params: 1 }
only: leaf
expect:
  gecko:
    - verdict: skipped
      missing: [run, main, _start]
      reason: Only a script frame whose own descriptor names the entry frame gives a resume point.
