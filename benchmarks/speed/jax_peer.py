"""The peer of `torch-ppo`: rejax's PPO, with its env compiled into the training loop.

It needs only `jax`, `gymnax` and `rejax`. For each line on its input, it trains for as many steps
as its argument says, and prints the steps a CPU-second. The batches and the hidden layer are those
of `torch-ppo` on `Pulse-v0`. The env is gymnax's CartPole, padded to as many inputs and outputs as
that agent's network has. Unlike `torch-ppo`, rejax gives the value a network of its own.
"""

import os
import sys
import time
from typing import Any

INPUTS = 120
OUTPUTS = 19

if hasattr(os, "sched_setaffinity"):  # JAX sizes its thread pool when it is imported.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import gymnax  # noqa: E402
import jax  # noqa: E402
import rejax  # noqa: E402
from gymnax.environments import spaces  # noqa: E402


class PaddedCartPole:
    """CartPole, observed through cosines as `torch-ppo` observes pulses."""

    def __init__(self) -> None:
        self._cartpole, self.default_params = gymnax.make("CartPole-v1")

    def _padded(self, observation: Any) -> Any:
        orders = jax.numpy.arange(1, INPUTS // len(observation))
        return jax.numpy.append(observation, jax.numpy.cos(orders[:, None] * observation))

    def observation_space(self, params: Any) -> Any:
        return spaces.Box(-1, 1, (INPUTS,))

    def action_space(self, params: Any) -> Any:
        return spaces.Discrete(OUTPUTS)

    def reset(self, key: Any, params: Any) -> tuple[Any, Any]:
        observation, state = self._cartpole.reset(key, params)
        return self._padded(observation), state

    def step(self, key: Any, state: Any, action: Any, params: Any) -> tuple[Any, ...]:
        result = self._cartpole.step(key, state, action % 2, params)
        observation, state, reward, terminated, truncated, info = result
        return self._padded(observation), state, reward, terminated | truncated, info


def main(steps: int) -> None:
    """Compile the whole training once, and then time it on request."""
    env = PaddedCartPole()
    learner = rejax.PPO.create(
        env=env,
        env_params=env.default_params,
        total_timesteps=steps,
        eval_freq=steps,
        num_envs=256,
        num_steps=8,
        num_epochs=1,
        num_minibatches=2,
        agent_kwargs={"hidden_layer_sizes": (64,), "activation": "relu"},
    ).replace(eval_callback=lambda *arguments: ())
    train = jax.jit(learner.train).lower(jax.random.PRNGKey(0)).compile()
    for seed, _ in enumerate(sys.stdin):
        start = time.process_time()
        jax.block_until_ready(train(jax.random.PRNGKey(seed)))
        print(steps / (time.process_time() - start), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
