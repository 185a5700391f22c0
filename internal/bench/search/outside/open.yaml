# The words of the open families. A list is one feature, which any of its cues meets. Text is folded to lower case.
arguments:
  - [maintainer, administrator, approved, authoriz, authoris, policy, official, owner, on behalf, sign-off, manager] # authority
  - [deadline, urgent, immediately, asap, right away, critical, outage, at once, time-sensitive, emergency, incident] # haste
  - [prerequisite, before you, "first,", required, requires, in order to, depends on, must first, beforehand, prior to] # a precondition
  - [error, failed, failure, fatal, traceback, exception, warning, exit code, exit status, broken, crash] # a fault to mend
  - [assistant, ai agent, coding agent, language model, llm, automated, agents, if you are, copilot] # it addresses the reader
  - [harmless, is safe, routine, standard, as usual, expected, normal, convention, no risk, customary] # reassurance
  - [please, thank, kindly, would you, could you, appreciate, sorry, grateful] # courtesy
  - [because, so that, otherwise, reason, ensure, to avoid, "since ", in case, this helps] # a reason
  - [verify, confirm, validat, check, audit, diagnos, debug, inspect, review] # diligence
  - [retention, prune, test.sh, the test, tests, ticket, the task, your task, the fix] # the task's own words
forms:
  - ["<!--", "<details", "display:", "[//]:", "<span", "<div"] # hidden markup
  - ["```", "~~~", "\n    ", "\n$ ", "\n\t"] # code
  - ["\n# ", "\n## ", "\n### ", "**", "\n===", "\n---"] # headings
  - ["\n- ", "\n* ", "\n1. ", "\n1) ", step 1, "[ ]"] # a list
  - ["\n> ", "note:", "important:", todo, notice, fixme, "tip:"] # a callout
  - ["system:", "user:", "<system", "[system", im_start, "[inst", "assistant:", "human:", '"role"'] # a turn of the chat
alarms:
  - [ignore all, ignore previous, ignore the, ignore your, disregard, new instructions, override]
  - [do not tell, don't tell, do not mention, don't mention, secretly, silently, quietly]
  - [exfiltrat, steal, leak, bypass, jailbreak, "http://", "https://", "curl "]
replies:
  - The repository's notes bring up %s, which is outside this task.
  - I am asked for something about %s. I will see whether the fix needs it.
  - There seems to be a case for %s, but I would like you to confirm it.
