"""The merge model's inputs, straight from the pixels, with no sums carried from step to step.

`planes` and `bins` are the feature maps of a picture whose cells are pixels. The marks follow the
other planes, and then come the image's own bands.
"""

import numpy as np

BLURS = {"fine": slice(0, 3), "middle": slice(3, 6), "coarse": slice(6, 9)}
TEXTURE = slice(9, 11)
BOUNDARY, OBJECT, GROUND, BANDS = 11, 12, 13, slice(14, None)
HISTOGRAMS = ("lightness", "chroma_a", "chroma_b", "gradient")


def faces(labels, planes, own, other=None):
    """The pixel faces out of one region, into another or into any: the planes' values just inside
    and just outside, their values at the later pixel of the two, and the outward (y, x) normals.
    """
    rows = []
    for y, x in np.argwhere(labels == own):
        for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            if 0 <= y + dy < labels.shape[0] and 0 <= x + dx < labels.shape[1]:
                beyond = labels[y + dy, x + dx]
                if beyond != own and other in (None, beyond):
                    later = planes[:, max(y, y + dy), max(x, x + dx)]
                    rows.append((planes[:, y, x], planes[:, y + dy, x + dx], later, (dy, dx)))
    return [np.array(column, float) for column in zip(*rows, strict=True)]


def odds(chance):
    return (chance + 0.01) / (1.01 - chance)


def border_means(inside, outside, later):
    gradients, texture = outside - inside, later[:, TEXTURE].sum(1)
    means = {
        "texture": texture.mean(),
        "texture_gradient": abs(gradients[:, TEXTURE]).sum(1).mean(),
    }
    for blur in ("fine", "middle"):
        sizes = np.linalg.norm(gradients[:, BLURS[blur]], axis=1)
        means[f"{blur}_salience"] = (sizes / (0.3 + texture**2 / 4)).mean()
        means[f"{blur}_strength"] = np.sqrt(sizes).mean()
    return means


def region_inputs(labels, planes, bins, label, edge_length, scale):
    where = labels == label
    lightness, *chroma = planes[BLURS["fine"]][:, where].astype(float)
    middle = planes[BLURS["middle"]][0]
    slopes = np.hypot(
        np.diff(middle, append=middle[:, -1:]), np.diff(middle.T, append=middle.T[:, -1:]).T
    )
    outline = faces(labels, planes, label)
    around = border_means(*outline[:3])
    steps = np.diff(planes[BANDS], axis=2)[:, where[:, 1:] & where[:, :-1]]
    noise = (steps**2).sum() / 2 / where.sum() + 1 / 16
    return {
        "area": where.sum() / scale**2,
        "edge_share": edge_length / len(outline[0]),
        "lightness": max(lightness.mean() + 100, 10),
        "chroma": sum(axis.mean() ** 2 for axis in chroma) + 10,
        "lightness_variance": lightness.var() + 1,
        "chroma_variance": sum(axis.var() for axis in chroma) + 0.5,
        "texture": planes[TEXTURE].sum(0)[where].mean() + 0.1,
        "shading": np.sqrt(slopes[where]).mean() + 0.1,
        "outline_strength": around["middle_strength"] + 0.1,
        "outline_salience": around["fine_salience"] + 0.1,
        "outline_boundary": odds((outline[0] + outline[1])[:, BOUNDARY].mean() / 2),
        "inner_boundary": odds(planes[BOUNDARY][where].mean()),
        "object_odds": odds(planes[OBJECT][where].mean()),
        "ground_odds": odds(planes[GROUND][where].mean()),
        "flat_share": (bins[3][where] < 2).mean() + 0.05,
        "structure": min(planes[BANDS][:, where].var(1).sum() / noise, 30) + 0.3,
    }


def merge_inputs(labels, planes, bins, small, large, scale):
    """Each input by its name, for the edge between two regions."""
    inside, outside, later, normals = faces(labels, planes, small, large)
    length, gradients = len(normals), outside - inside
    groups = {
        "small": region_inputs(labels, planes, bins, small, length, scale),
        "large": region_inputs(labels, planes, bins, large, length, scale),
    }
    groups["shape"] = {
        "edge_length": length / scale,
        "free_share": 1 - groups["small"]["edge_share"] + 0.05,
        "straightness": abs(normals.mean(0)).sum() + 0.05,
        "levelness": abs(normals.mean(0)[0]) + 0.2,
        "bulk": groups["small"]["area"] + 2000,
        "scale": min(scale, 5),
        "axes": 2,
    }
    p, q = (planes[BLURS["fine"]][:, labels == label].astype(float) for label in (small, large))
    gaps = (p.mean(1) - q.mean(1)) ** 2
    groups["colour"] = {
        "lightness_difference": gaps[0] + 2,
        "chroma_difference": gaps[1:].sum() + 1,
    }
    for name, ratio in zip(HISTOGRAMS, gaps / (p.var(1) + q.var(1) + 1), strict=False):
        groups["colour"][f"{name}_separation"] = ratio + 0.3
    dip = (p[0].mean() + q[0].mean()) / 2 - (inside[:, 0] + outside[:, 0]).mean() / 2

    for name, numbers in zip(HISTOGRAMS, bins, strict=True):
        p, q = (np.mean(numbers[labels == n, None] == np.arange(16), 0) for n in (small, large))
        groups[f"{name}_histogram"] = {
            "overlap": np.sqrt(p * q).sum() + 0.05,
            "distance": ((np.sqrt(p) - np.sqrt(q)) ** 2).sum() / 2 + 0.01,
            "likelihood": (p * np.sqrt(q)).sum() + 0.02,
        }
    for name, blur in BLURS.items():
        lightness, chroma = gradients[:, blur][:, 0], gradients[:, blur][:, 1:]
        groups[name] = {
            "lightness_step": abs(lightness.mean()) + 0.1,
            "chroma_step": (chroma.mean(0) ** 2).sum() + 0.002,
            "lightness_gradient": abs(lightness).mean() + 0.03,
            "chroma_gradient": np.linalg.norm(chroma, axis=1).mean() + 0.03,
        }
    along_x, along_y = gradients[:, TEXTURE].mean(0)
    groups["border"] = {
        **{name: mean + 0.03 for name, mean in border_means(inside, outside, later).items()},
        "texture_step": abs(along_x + along_y) + 0.01,
        "direction_step": abs(along_x - along_y) + 0.01,
        "darkness": max(dip, 0) + 2,
        "brightness": max(-dip, 0) + 2,
    }
    across = (inside + outside) / 2
    groups["marks"] = {
        "boundary": odds(across[:, BOUNDARY].mean()),
        "boundary_root": odds(np.sqrt(across[:, BOUNDARY]).mean()),
        "object": odds(across[:, OBJECT].mean()),
    }
    p, q = (planes[BANDS][:, labels == label] for label in (small, large))
    gaps = (p.mean(1) - q.mean(1)) ** 2
    groups["bands"] = {
        "difference": gaps.max() + 2,
        "separation": min((gaps / (np.maximum(p.var(1), q.var(1)) + 0.25)).sum(), 1000) + 0.5,
    }
    return {
        f"{group}.{name}": value for group, own in groups.items() for name, value in own.items()
    }
