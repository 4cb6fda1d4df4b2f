# Runs code in a sandbox for others: for verl, as SandboxFusion, and for the sandbox provider remote.
#
#   ng run configs/code_runner.yaml code_runner_port=8080
code_runner_port: 0

code_runner:
  resources_servers:
    code_runner:
      port: ${code_runner_port}
