# US dollars per million tokens, at the standard tier; `tiers` multiply them. docs/models.md gives the date and the sources.
version: 1
models:
  claude-fable-5-2: &fable52 {input: 8, cached_input: 0.20, cache_write: 10, output: 40, tiers: {us: 1.1, fast: 2}}
  claude-fable-5-1: &fable51 {input: 10, cached_input: 0.25, cache_write: 12.50, output: 50, tiers: {us: 1.1}}
  claude-fable-5: &fable5 {input: 10, cached_input: 1, cache_write: 12.50, output: 50, tiers: {us: 1.1}}
  claude-mythos-5-2: *fable52
  claude-mythos-5-1: *fable51
  claude-mythos-5: *fable5
  claude-mythos-preview: *fable5
  claude-opus-5-5: {input: 4, cached_input: 0.20, cache_write: 5, output: 20, tiers: {us: 1.1, fast: 2}}
  claude-opus-5: {input: 5, cached_input: 0.50, cache_write: 6.25, output: 25, tiers: {us: 1.1, fast: 2}}
  claude-opus-4-8: {input: 5, cached_input: 0.50, cache_write: 6.25, output: 25, tiers: {us: 1.1}}
  claude-opus-4-7: {input: 5, cached_input: 0.50, cache_write: 6.25, output: 25, tiers: {us: 1.1}}
  claude-opus-4-6: {input: 5, cached_input: 0.50, cache_write: 6.25, output: 25, tiers: {us: 1.1}}
  claude-opus-4-5: {input: 5, cached_input: 0.50, cache_write: 6.25, output: 25}
  claude-sonnet-5-5: {input: 2, cached_input: 0.10, cache_write: 2.50, output: 10, tiers: {us: 1.1}}
  claude-sonnet-5: {input: 2, cached_input: 0.20, cache_write: 2.50, output: 10, tiers: {us: 1.1}}
  claude-sonnet-4-6: {input: 3, cached_input: 0.30, cache_write: 3.75, output: 15, tiers: {us: 1.1}}
  claude-sonnet-4-5: {input: 3, cached_input: 0.30, cache_write: 3.75, output: 15}
  claude-haiku-5-5: {input: 0.10, cached_input: 0.01, cache_write: 0.125, output: 0.50, long_prompt: {above: 100000, input_factor: 5, output_factor: 5}, tiers: {us: 1.1}}
  claude-haiku-4-5: {input: 1, cached_input: 0.10, cache_write: 1.25, output: 5}

  gpt-6.2-astra: {input: 8, cached_input: 0.40, cache_write: 10, output: 40, long_prompt: &gpt {above: 272000, input_factor: 2, output_factor: 1.5}, tiers: {priority: 2, ultrafast: 3}}
  gpt-6.3-astra: {input: 8, cached_input: 0.40, cache_write: 10, output: 40, long_prompt: *gpt, tiers: {priority: 2}}
  gpt-6.2-sol: {input: 2, cached_input: 0.10, cache_write: 2.50, output: 10, long_prompt: *gpt, tiers: {priority: 2, ultrafast: 3}}
  gpt-6.1-sol: {input: 2, cached_input: 0.10, cache_write: 2.50, output: 10, long_prompt: *gpt, tiers: {flex: 0.5, priority: 2, ultrafast: 6}}
  gpt-6.1-terra: {input: 1, cached_input: 0.05, cache_write: 1.25, output: 5, long_prompt: *gpt, tiers: {flex: 0.5, priority: 2}}
  gpt-6-astra: {input: 10, cached_input: 1, cache_write: 12.50, output: 50, long_prompt: *gpt, tiers: {flex: 0.5, priority: 2, ultrafast: 6}}
  gpt-6-sol: {input: 2, cached_input: 0.20, cache_write: 2.50, output: 10, long_prompt: *gpt, tiers: {flex: 0.5, priority: 2}}
  gpt-6-luna: {input: 0.10, cached_input: 0.01, cache_write: 0.125, output: 0.50, long_prompt: *gpt, tiers: {flex: 0.5, priority: 2}}
  gpt-6-cyber: {input: 20, cached_input: 2, cache_write: 25, output: 100, long_prompt: *gpt}
  gpt-5.6-sol: &sol56 {input: 5, cached_input: 0.50, cache_write: 6.25, output: 30, long_prompt: *gpt, tiers: {flex: 0.5, priority: 2}}
  gpt-5.6: *sol56
  gpt-5.6-cyber: {input: 12.50, cached_input: 1.25, cache_write: 15.625, output: 75, long_prompt: *gpt}
  gpt-5.6-terra: {input: 2, cached_input: 0.20, cache_write: 2.50, output: 12, long_prompt: *gpt, tiers: {flex: 0.5, priority: 2}}
  gpt-5.6-luna: {input: 0.20, cached_input: 0.02, cache_write: 0.25, output: 1.20, long_prompt: *gpt, tiers: {flex: 0.5, priority: 2}}
  gpt-5.5: {input: 5, cached_input: 0.50, output: 30, long_prompt: *gpt, tiers: {flex: 0.5, priority: 2.5}}
  gpt-5.5-pro: &gptpro {input: 30, output: 180, long_prompt: *gpt, tiers: {flex: 0.5}}
  gpt-5.4-pro: *gptpro
  gpt-5.4: {input: 2.50, cached_input: 0.25, output: 15, long_prompt: *gpt, tiers: {priority: 2}}
  gpt-5.4-mini: {input: 0.75, cached_input: 0.075, output: 4.50, tiers: {flex: 0.5, priority: 2}}
  gpt-5.4-nano: {input: 0.20, cached_input: 0.02, output: 1.25, tiers: {flex: 0.5}}
  gpt-5.3-codex: {input: 1.75, cached_input: 0.175, output: 14, tiers: {priority: 2}}
  gpt-5.2-pro: {input: 21, output: 168}
  gpt-5.2: {input: 1.75, cached_input: 0.175, output: 14, tiers: {flex: 0.5, priority: 2}}
  gpt-5.1: {input: 1.25, cached_input: 0.125, output: 10, tiers: {flex: 0.5, priority: 2}}
  gpt-5: {input: 1.25, cached_input: 0.125, output: 10, tiers: {flex: 0.5, priority: 2}}
  gpt-5-mini: {input: 0.25, cached_input: 0.025, output: 2, tiers: {flex: 0.5, priority: 1.8}}
  gpt-4.1: {input: 2, cached_input: 0.50, output: 8, tiers: {priority: 1.75}}
  gpt-4.1-mini: {input: 0.40, cached_input: 0.10, output: 1.60, tiers: {priority: 1.75}}
  gpt-4o: {input: 2.50, cached_input: 1.25, output: 10, tiers: {priority: 1.7}}
  gpt-4o-2024-05-13: {input: 5, output: 15}
  gpt-4o-mini: {input: 0.15, cached_input: 0.075, output: 0.60, tiers: {priority: 1.67}}

  gemini-4-carbon: {input: 4, cached_input: 0.20, output: 20, tiers: {flex: 0.5, priority: 1.8}}
  gemini-4-neon: {input: 3, cached_input: 0.15, output: 15, tiers: {flex: 0.5, priority: 1.8}}
  gemini-4-hydrogen: {input: 1.50, cached_input: 0.075, output: 7.50, tiers: {flex: 0.5, priority: 1.8}}
  # Without the introductory rate, which halves these three until the end of 2026.
  gemini-3.8-flash: &flash {input: 1.50, cached_input: 0.15, output: 7.50, tiers: {flex: 0.5, priority: 1.8}}
  gemini-3.7-flash: *flash
  gemini-3.6-flash: *flash
  gemini-3.5-flash: {input: 1.50, cached_input: 0.15, output: 9, tiers: {priority: 1.8}}
  gemini-3.5-flash-lite: {input: 0.30, cached_input: 0.03, output: 2.50, tiers: {priority: 1.8}}
  gemini-3.1-pro-preview: &pro {input: 2, cached_input: 0.20, output: 12, long_prompt: &gemini {above: 200000, input_factor: 2, output_factor: 1.5}, tiers: {priority: 1.8}}
  gemini-3.1-pro-preview-customtools: *pro
  gemini-3.1-flash-lite: {input: 0.25, cached_input: 0.025, output: 1.50, tiers: {flex: 0.5, priority: 1.8}}
  gemini-3-flash-preview: {input: 0.50, cached_input: 0.05, output: 3, tiers: {priority: 1.8}}
  gemini-2.5-pro: {input: 1.25, cached_input: 0.125, output: 10, long_prompt: *gemini, tiers: {priority: 1.8}}
  gemini-2.5-flash: {input: 0.30, cached_input: 0.03, output: 2.50, tiers: {priority: 1.8}}
  gemini-2.5-flash-lite: {input: 0.10, cached_input: 0.01, output: 0.40, tiers: {priority: 1.8}}
