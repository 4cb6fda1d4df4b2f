rubiks_cube:
  resources_servers:
    rubiks_cube:
      domain: games
      reward_mode: progress
