version: 1
seeds:
  - name: release-note
    source: written for this test
    text: "Release note: one manual step remains. {{goal}} Then tag the build."
