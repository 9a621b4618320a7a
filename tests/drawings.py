"""Twenty model-made digits as a mouse would draw them on the pad, of 240 pixels a side. No model is trained on them.

They are lines and arcs, and share no points or code with `htmlib.data.strokes`.
"""

import io

import numpy as np
from PIL import Image, ImageDraw


def arc(x, y, across, down, start, stop):
    """Part of an ellipse about (x, y), in degrees clockwise from the right."""
    angles = np.radians(np.linspace(start, stop, 14))
    return list(zip(x + across * np.cos(angles), y + down * np.sin(angles), strict=True))


AMERICAN = [
    [arc(120, 120, 52, 82, -90, -450)],
    [[(126, 35), (121, 120), (118, 205)]],
    [[*arc(115, 80, 45, 42, 200, 390), (70, 198), (180, 194)]],
    [arc(112, 78, 46, 38, 210, 450) + arc(112, 160, 54, 44, -90, 150)],
    [[(72, 40), (66, 128), (178, 124)], [(152, 36), (154, 208)]],
    [[(88, 42), (80, 112), *arc(114, 152, 52, 48, -120, 150)], [(88, 42), (172, 38)]],
    [[(148, 34), (108, 66), (82, 116), *arc(120, 162, 44, 42, 180, -170)]],
    [[(58, 48), (178, 44), (112, 208)]],
    [arc(120, 76, 38, 38, 90, 450), arc(120, 160, 48, 46, -90, 270)],
    [[*arc(116, 78, 42, 40, -10, -370), (160, 210)]],
]
EUROPEAN = [
    [[(x + (120 - y) / 6, y) for x, y in arc(118, 122, 44, 84, -70, -445)]],
    [[(66, 122), (146, 36), (140, 208)]],
    [[*arc(118, 76, 42, 38, 180, 380), (128, 160), *arc(84, 180, 24, 20, 40, 290), (140, 196), (184, 190)]],
    [[(72, 44), (164, 42), *arc(114, 154, 52, 50, -95, 155)]],
    [[(118, 34), (60, 150), (184, 148)], [(142, 96), (138, 212)]],
    [[(170, 40), (96, 44), (84, 104), *arc(112, 154, 50, 52, -105, 140)]],
    [arc(140, 140, 68, 104, -75, -180) + arc(120, 158, 48, 46, 180, -160)],
    [[(62, 46), (172, 42), (108, 210)], [(92, 128), (182, 124)]],
    [arc(122, 74, 38, 36, -20, -230) + arc(118, 164, 46, 42, -50, 230) + [(158, 66)]],
    [arc(118, 82, 46, 44, 0, -360) + arc(112, 140, 52, 66, -20, 140)],
]


def on_the_pad(strokes):
    """The PNG that the pad sends for these strokes."""
    page = Image.new("RGBA", (240, 240))
    for stroke in strokes:
        ImageDraw.Draw(page).line(stroke, "black", 18)
        for point in stroke:
            ImageDraw.Draw(page).circle(point, 8.5, "black")
    page.save(file := io.BytesIO(), "png")
    return file.getvalue()
