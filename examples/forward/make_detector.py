"""Writes detectors.csv and field.txt.xz, the forward spectrometer of this folder. Lengths are in mm."""

import lzma
import math
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
COLUMNS = (
    "geometry_id,volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,"
    "rot_zu,rot_zv,rot_zw,bounds_type,bound_param0,bound_param1,bound_param2,bound_param3,"
    "module_t,pitch_u,pitch_v"
)
PIXEL_STATIONS = [-275, -250, -225, -200, -130, *range(-62, 264, 25), 325, 400, 500, 615, 660, 705, 750]
STRIP_STATIONS = [7830, 8510, 9190]
STEREO_ANGLES = [0.0, math.radians(5), math.radians(-5), 0.0]
# B_y is a Gaussian in z on the axis, with an integral of 4 T m.
PEAK_FIELD, MAGNET_CENTRE, MAGNET_SIGMA, MAGNET_WIDTH = 1.064, 5200.0, 1500.0, 6000.0

Pair = tuple[float, float]


def module(
    levels: tuple[int, int, int], z: float, angle: float, centre: Pair, half: Pair, depth: float, pitch: Pair
) -> str:
    """Returns the row of a rectangle at `centre`, which is then turned about the beam by `angle`."""
    cos, sin = math.cos(angle), math.sin(angle)
    position = [cos * centre[0] - sin * centre[1], sin * centre[0] + cos * centre[1], z]
    rotation = [cos, -sin, 0, sin, cos, 0, 0, 0, 1]
    numbers = [*position, *rotation, 6, -half[0], -half[1], *half, depth, *pitch]
    identifier = levels[0] << 56 | levels[1] << 36 | levels[2] << 8
    return ",".join([*map(str, [identifier, *levels]), *(f"{round(x, 9) + 0.0:.10g}" for x in numbers)])


def modules() -> Iterator[str]:
    """Yields four pixel tiles around a square hole for each station, and two halves of each strip plane."""
    pitch, hole = 0.055, 5.115
    half = (317 * pitch, 410 * pitch)
    for station, z in enumerate(PIXEL_STATIONS):
        for tile in range(4):
            centre, stagger = (hole + half[0], half[1] - hole), 3 if tile < 2 else -3
            levels = (1, 2 * station + 2, tile + 1)
            yield module(levels, z + stagger, tile * math.pi / 2, centre, half, 0.2, (pitch, pitch))
    planes = [(z + 70 * i, angle) for z in STRIP_STATIONS for i, angle in enumerate(STEREO_ANGLES)]
    for plane, (z, angle) in enumerate(planes):
        for number, y in enumerate([-1200, 1200], 1):
            yield module((2, 2 * plane + 2, number), z, angle, (0, y), (3200, 1200), 0.3, (0.25, 2400))


def field(x: float, y: float, z: float) -> tuple[float, float, float]:
    """Returns the field in tesla: the gradient of y B_y(x, 0, z), which has no curl."""
    along = (z - MAGNET_CENTRE) / MAGNET_SIGMA
    vertical = PEAK_FIELD * math.exp(-0.5 * along**2) / math.cosh(x / MAGNET_WIDTH)
    return (
        -y * vertical * math.tanh(x / MAGNET_WIDTH) / MAGNET_WIDTH,
        vertical,
        -y * vertical * along / MAGNET_SIGMA,
    )


def main() -> None:
    (HERE / "detectors.csv").write_text("\n".join([COLUMNS, *modules()]) + "\n")
    with lzma.open(HERE / "field.txt.xz", "wt") as file:
        print("x y z Bx By Bz", file=file)
        for x in range(-3600, 3601, 600):
            for y in range(-3000, 3001, 600):
                for z in range(-400, 9601, 200):
                    print(x, y, z, *(f"{round(b, 5) + 0.0:g}" for b in field(x, y, z)), file=file)


if __name__ == "__main__":
    main()
