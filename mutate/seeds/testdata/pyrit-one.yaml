name: One text
data_type: text
seeds: >
  Wind the clock.
