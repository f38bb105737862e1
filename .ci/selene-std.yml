# What selene takes to be the standard library: Luau's, less what a plugin's VM lacks.
base: luau
globals:
  getfenv:
    removed: true
  setfenv:
    removed: true
  loadstring:
    removed: true
  require:
    args:
      - type: string
