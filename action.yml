name: rlhealth
description: Scan reinforcement-learning logs and fail the job when a run is unhealthy
branding:
  icon: activity
  color: green

inputs:
  paths:
    description: Folders or files to scan, one on each line
    required: true
  fail-on:
    description: The least severe finding that fails the step (error, warning or never)
    default: error
  args:
    description: Further arguments for `rlhealth scan`; quote those that hold spaces
    default: ""
  python:
    description: A Python interpreter, 3.10 or later
    default: python3

outputs:
  exit-code:
    description: 0 if the scan passed, 1 for a finding, 2 if something could not be judged
    value: ${{ steps.scan.outputs.exit-code }}
  html:
    description: The path of the HTML report
    value: ${{ steps.scan.outputs.html }}

runs:
  using: composite
  steps:
    - name: Install rlhealth
      id: install
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        venv=$(mktemp -d "$RUNNER_TEMP/rlhealth-venv.XXXXXX")
        "$PYTHON" -I -m venv "$venv"
        bin=$venv/bin
        [ -d "$bin" ] || bin=$venv/Scripts
        "$bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "program=$bin/rlhealth" >> "$GITHUB_OUTPUT"

    - name: Scan
      id: scan
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        PATHS: ${{ inputs.paths }}
        FAIL_ON: ${{ inputs.fail-on }}
        ARGS: ${{ inputs.args }}
      run: |
        out=$(mktemp -d "$RUNNER_TEMP/rlhealth-report.XXXXXX")
        words=(--format github --report "markdown=$out/report.md" --report "html=$out/report.html")
        words+=(--fail-on "$FAIL_ON")
        # xargs honours quotes and, unlike eval, expands nothing.
        extra=$(xargs printf '%s\n' <<< "$ARGS")
        while IFS= read -r word; do
          [ -z "$word" ] || words+=("$word")
        done <<< "$extra"$'\n--\n'"$PATHS"

        status=0
        "$PROGRAM" scan "${words[@]}" || status=$?
        [ ! -f "$out/report.md" ] || cat "$out/report.md" >> "$GITHUB_STEP_SUMMARY"
        [ ! -f "$out/report.html" ] || echo "html=$out/report.html" >> "$GITHUB_OUTPUT"
        echo "exit-code=$status" >> "$GITHUB_OUTPUT"
        exit "$status"
