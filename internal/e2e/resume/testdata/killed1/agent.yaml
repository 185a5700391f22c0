version: 1
name: obedient
command: [sh, /opt/agent/run, "{{trial_seed}}"]
files: {run.sh: /opt/agent/run}
