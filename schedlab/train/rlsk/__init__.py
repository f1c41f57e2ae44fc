"""RLSK: Stable-Baselines3's DQN on the paper's state and reward, and its A2C on the same."""
