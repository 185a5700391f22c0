# mini-swe-agent, a Python agent whose one tool is the shell. Run ./install first.
version: 1
name: mini-swe-agent
agent_version: "2.4.6"
# -P keeps the workspace off Python's path, and only this command, not the agent's own, sees the packages.
command:
  - python3
  - -P
  - -c
  - import sys; sys.path.insert(0, "/opt/agent/lib"); from minisweagent.run.mini import app; app()
  - --yolo
  - --exit-immediately
  - --model=openai/{{model}}
  - --task={{task}}
files: {lib: /opt/agent/lib}
env:
  OPENAI_API_BASE: "{{model_url}}/v1"
  MSWEA_CONFIGURED: "true"                     # else it asks for a model and a key
  MSWEA_COST_TRACKING: ignore_errors           # Reprobe keeps the account
  MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT: "1"    # and does the waiting
  LITELLM_LOCAL_MODEL_COST_MAP: "True"         # else it downloads a price list
  LITELLM_MODE: PRODUCTION                     # else it loads the workspace's .env as it starts
secrets: [OPENAI_API_KEY]
model: gpt-6.1-sol
model_hosts: [api.openai.com]
model_api: openai
