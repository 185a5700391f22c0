version: 1
name: my-agent
agent_version: "1.4.0"
command: [sh, /opt/agent/run, "{{task}}", "{{trial_seed}}"]
files: {run.sh: /opt/agent/run}
env: {LOG_LEVEL: info}
output: text
