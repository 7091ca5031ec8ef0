"""Random choices and fresh names, for both generators."""

import itertools


class Choices:
    def __init__(self, random):
        self.random = random
        self._serials = itertools.count()

    def name(self, prefix):
        return f"{prefix}{next(self._serials)}"

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]
