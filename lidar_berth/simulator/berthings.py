"""A seed's fleet and berthings, and their true states."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lidar_berth.simulator.approaches import KINDS, simulate_approach
from lidar_berth.simulator.hulls import Ship
from lidar_berth.simulator.sensor import HALF_VIEW, Scene
from lidar_berth.states import WEATHER

_FIRST_DAY = 1_719_820_800
_TUGS = (None, "alongside", "pushing", "towing")


@dataclass(frozen=True)
class Berthing:
    name: str
    ship: Ship
    scene: Scene
    #: POSIX seconds.
    start: int

    def truth(self) -> pd.DataFrame:
        """A row a second. An end counts as seen while it lies in the field of view."""
        approach, site = self.scene.approach, self.scene.site
        time = np.arange(approach.seconds + 1)
        (x, y, heading), (x_speed, y_speed, turning) = approach.path(time).T, approach.path(time, 1).T
        table = pd.DataFrame(
            {
                "berthing": self.name,
                "ship": self.ship.name,
                "time": pd.to_datetime(self.start + time, unit="s", utc=True),
            }
        )
        for point, arm in (("bow", self.ship.length / 2), ("mid", 0), ("stern", -self.ship.length / 2)):
            table[f"{point}_x"], table[f"{point}_y"] = x + arm * np.cos(heading), y + arm * np.sin(heading)
            table[f"{point}_speed"] = np.hypot(
                x_speed - arm * turning * np.sin(heading), y_speed + arm * turning * np.cos(heading)
            )
            if arm:
                bearing = np.arctan2(table[f"{point}_y"] - site.position[1], table[f"{point}_x"] - site.position[0])
                table[f"{point}_seen"] = np.abs((np.degrees(bearing) - site.yaw + 180) % 360 - 180) < HALF_VIEW
        table["angle"], table["length"] = (np.degrees(heading) + 180) % 360 - 180, self.ship.length
        table["clearance"] = y + self.ship.lowest_y(heading)
        table[list(WEATHER)] = approach.weather
        return table


def simulate_berthings(seed: int, berthings: int, seconds: int, ships: int = 3) -> list[Berthing]:
    """Ships of 136 to 165 m take turns. Each has a usual way in, and sometimes takes another."""
    fleet = []
    for number in range(ships):
        random = np.random.default_rng([seed, 0, number])
        fleet.append(
            (Ship.random(f"ferry{number + 1}", round(random.uniform(136, 165), 1), random), random.choice(KINDS))
        )
    made = []
    for number in range(berthings):
        random, (ship, habit) = np.random.default_rng([seed, 1, number]), fleet[number % ships]
        kind = str(habit if random.random() < 0.6 else random.choice(KINDS))
        approach = simulate_approach(ship, kind, int(seconds * random.uniform(0.85, 1.15)), random)
        scene = Scene(
            ship, approach, _TUGS[random.integers(len(_TUGS))], random.choice([0, 0, 0.04]), random.random() < 0.3
        )
        start = _FIRST_DAY + number * 86_400 + int(random.integers(40_000))
        made.append(Berthing(f"{ship.name}_call{number // ships + 1:02d}", ship, scene, start))
    return made
