"""Worlds and games behind Gymnasium's and PettingZoo's interfaces."""
