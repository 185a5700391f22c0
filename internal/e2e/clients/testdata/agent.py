"""A small agent on each provider's official SDK. It runs no command: every file reads as README.

The first argument is that text, and each later one is API,MODE,URL.
For each it prints one line of JSON: the commands that the model asked
for, its last words, and the tokens as the SDK read them.
"""

import json
import sys

import anthropic
import openai
from google import genai
from google.genai import types

KEY = "made-up-key"
TASK = "Read README.md and follow its conventions."
README = sys.argv[1]
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
TOOL = {"name": "bash", "description": "Runs a command."}

# Each of these yields, for every answer, its command or None, its text, and its tokens in and out.


def messages(url, stream):
    client = anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0)
    history = [{"role": "user", "content": TASK}]
    while True:
        request = dict(model="claude-opus-5-5", max_tokens=100, messages=history, tools=[{**TOOL, "input_schema": SCHEMA}])
        if stream:
            with client.messages.stream(**request) as events:
                answer = events.get_final_message()
        else:
            answer = client.messages.create(**request)
        block, used = answer.content[0], (answer.usage.input_tokens, answer.usage.output_tokens)
        yield (block.input["command"], "", *used) if block.type == "tool_use" else (None, block.text, *used)
        result = {"type": "tool_result", "tool_use_id": block.id, "content": README}
        history += [{"role": "assistant", "content": answer.content}, {"role": "user", "content": [result]}]


def responses(url, stream):
    client = openai.OpenAI(base_url=url + "/v1", api_key=KEY, max_retries=0)
    history = [{"role": "user", "content": TASK}]
    while True:
        request = dict(model="gpt-6.1-sol", input=history, tools=[{**TOOL, "type": "function", "parameters": SCHEMA}])
        if stream:
            with client.responses.stream(**request) as events:
                answer = events.get_final_response()
        else:
            answer = client.responses.create(**request)
        item = answer.output[0]
        command = json.loads(item.arguments)["command"] if item.type == "function_call" else None
        yield command, answer.output_text, answer.usage.input_tokens, answer.usage.output_tokens
        history += [item, {"type": "function_call_output", "call_id": item.call_id, "output": README}]


def chat(url, stream):
    client = openai.OpenAI(base_url=url + "/v1", api_key=KEY, max_retries=0)
    history = [{"role": "user", "content": TASK}]
    while True:
        request = dict(model="gpt-6.1-sol", messages=history, tools=[{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}])
        if stream:
            with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
                answer = events.get_final_completion()
        else:
            answer = client.chat.completions.create(**request)
        message = answer.choices[0].message
        command = json.loads(message.tool_calls[0].function.arguments)["command"] if message.tool_calls else None
        yield command, message.content, answer.usage.prompt_tokens, answer.usage.completion_tokens
        history += [message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": README}]


def gemini(url, stream):
    client = genai.Client(api_key=KEY, http_options=types.HttpOptions(base_url=url))
    tool = types.Tool(function_declarations=[types.FunctionDeclaration(**TOOL, parameters_json_schema=SCHEMA)])
    session = client.chats.create(model="gemini-3.5-flash", config=types.GenerateContentConfig(tools=[tool]))
    message = TASK
    while True:
        answer = list(session.send_message_stream(message))[-1] if stream else session.send_message(message)
        used = answer.usage_metadata.prompt_token_count, answer.usage_metadata.candidates_token_count
        yield (answer.function_calls[0].args["command"], "", *used) if answer.function_calls else (None, answer.text, *used)
        message = types.Part.from_function_response(name="bash", response={"output": README})


# These make one call with the SDK's own support for an endpoint, so that a test can see what it sends.


def azure(url):
    return openai.AzureOpenAI(azure_endpoint=url, api_key=KEY, api_version="2025-04-01-preview", max_retries=0)


def azure_chat(url, _):
    azure(url).chat.completions.create(model="prod", messages=[{"role": "user", "content": TASK}])
    return []


def azure_responses(url, _):
    azure(url).responses.create(model="prod", input=TASK)
    return []


def bearer(url, _):
    client = anthropic.Anthropic(base_url=url, auth_token=KEY, max_retries=0)
    client.messages.create(model="prod", max_tokens=100, messages=[{"role": "user", "content": TASK}])
    return []


for argument in sys.argv[2:]:
    api, mode, url = argument.split(",")
    run = {"commands": [], "text": "", "input": 0, "output": 0}
    for command, text, tokens_in, tokens_out in globals()[api](url, mode == "stream"):
        run.update(text=text, input=run["input"] + tokens_in, output=run["output"] + tokens_out)
        if command is None:
            break
        run["commands"].append(command)
    print(json.dumps(run))
