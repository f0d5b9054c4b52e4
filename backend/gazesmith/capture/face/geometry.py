"""From landmarks to the head's rotation and the eyes' directions.

Directions are in the frame of a head that faces the lens, upright: +X to its right, +Y to the lens
and +Z up. So a line of sight of 0°, 0° is a look into the lens, wherever the face is.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from gazesmith.capture.face.sighting import EYES_APART_MM, Sightings
from gazesmith.capture.face.steady import steadied
from gazesmith.gaze.angles import head_rotation, to_angles
from gazesmith.gaze.track import Array, Indices

FOCAL_LENGTH = 1.0  # in the picture's long sides: 53° across, a little narrower than a phone's
NEAREST_MM = 500.0  # a face that seems nearer was more likely cropped, or filmed with a long lens
HEAD_GAIN = np.array([0.94, 1.17, 1.0])  # the mesh makes too much of a turn, too little of a nod
ROLL_PER_YAW = -0.065  # and it leans as it turns
ORBIT_SHARE = 0.47  # an iris is placed against this mix of its orbit and its inner corner
# How far it then moves for a turn of one radian, across and up, and how deep its pivot lies. These
# are not an eyeball's sizes, since the landmarks around an eye follow its iris a little.
RADIUS_MM = np.array([13.2, 11.9])
DEPTH_MM = np.array([5.4, 7.7])
IRIS_AT_REST_MM = np.array([[-2.5, 2.8], [2.5, 2.8]])  # of each eye, right and up from that mix

_FROM_PICTURE = np.array([[-1.0, 0, 0], [0, 0, -1], [0, -1, 0]])


@dataclass(frozen=True)
class Geometry:
    """A face in each frame that shows it. Lengths are across the lens, to the right and up."""

    head: Rotation
    place: Rotation  # turns the direction to the lens, from the middle of the picture to the face
    distance_mm: Array
    iris_mm: Array  # (N, 2 eyes, 2)
    gap_mm: Array  # (N, 2 eyes), between the lids
    upper_lid_mm: Array  # (N, 2 eyes), above the inner corner

    def sight_deg(self, rest_mm: Array = IRIS_AT_REST_MM) -> Array:
        """Each eye's line of sight, (N, 2 eyes, 2), given where its iris is in a look ahead."""
        across, forward, up = self.head.as_matrix()[:, ::2].transpose(2, 0, 1)[:, :, None]
        pivot_mm = across * rest_mm[:, :1] + up * rest_mm[:, 1:] - forward * DEPTH_MM
        right, above = np.moveaxis((self.iris_mm - pivot_mm) / RADIUS_MM, -1, 0)
        to_lens = np.sqrt(np.maximum(1 - right**2 - above**2, 0.1))
        return to_angles(np.stack([right, to_lens, above], axis=-1))

    def rest_mm(self, into_lens: Indices) -> Array:
        """For `sight_deg`, from the frames with those numbers."""
        across, forward, up = self.head[into_lens].as_matrix()[:, ::2].transpose(2, 0, 1)
        moved_mm = self.iris_mm[into_lens] + (forward * DEPTH_MM)[:, None]
        axes = np.stack([across, up], axis=-1)[:, None]
        return np.median((np.linalg.pinv(axes) @ moved_mm[..., None])[..., 0], axis=0)


def geometry_of(seen: Sightings, time_s: Array, size_px: Array) -> Geometry:
    axes = seen["axes"].astype(float) @ _FROM_PICTURE.T
    lengths = np.linalg.norm(axes, axis=2, keepdims=True)
    left, _, right = np.linalg.svd((axes / lengths).swapaxes(1, 2))
    head = Rotation.from_matrix(left @ right)
    # A picture that was saved on its side is stood upright.
    quarters = np.round(head.mean().as_euler("YZX", degrees=True)[0] / 90)
    upright = Rotation.from_euler("Y", -90 * quarters, degrees=True)
    head_deg = head_angles_deg(upright * head) * HEAD_GAIN
    head_deg[:, 2] -= ROLL_PER_YAW * head_deg[:, 0]
    head = head_rotation(steadied(head_deg, time_s, 0.08, 1.5))

    def facing(pixels: Array) -> Array:
        return -pixels @ upright.as_matrix()[::2, ::2].T

    socket = seen["socket"].astype(float)
    size = np.linalg.norm(lengths[..., 0], axis=1)
    apart = np.median(np.linalg.norm(socket[:, 0] - socket[:, 1], axis=1) / size)
    px_per_mm = np.exp(steadied(np.log(size * apart / EYES_APART_MM)[:, None], time_s, 0.15, 0.02))
    focal_px = max(FOCAL_LENGTH * size_px.max(), NEAREST_MM * np.median(px_per_mm))
    off_deg = np.degrees(np.arctan(-facing(socket[..., :2].mean(axis=1) - size_px / 2) / focal_px))

    def mm(end: Array, start: Array) -> Array:
        return facing(end - start) / px_per_mm[..., None]

    up = head.apply([0, 0, 1])[:, None, ::2]
    up = up / np.maximum((up**2).sum(axis=-1, keepdims=True), 0.25)  # undoes foreshortening
    anchor = ORBIT_SHARE * seen["orbit"] + (1 - ORBIT_SHARE) * seen["canthus"]
    return Geometry(
        head,
        head_rotation(np.column_stack([off_deg, np.zeros(len(time_s))])),
        focal_px / px_per_mm[:, 0],
        mm(seen["iris"], anchor),
        (mm(seen["upper_lid"], seen["lower_lid"]) * up).sum(axis=-1),
        (mm(seen["upper_lid"], seen["canthus"]) * up).sum(axis=-1),
    )


def head_angles_deg(head: Rotation) -> Array:
    """The inverse of `head_rotation`."""
    return head.as_euler("ZXY", degrees=True) * (-1, 1, 1)
