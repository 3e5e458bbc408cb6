# The whole stack, connected:  docker compose --file deploy/compose.yaml up --detach
name: tutee

include:
  - path: [beside.yaml, label-studio.yaml]
