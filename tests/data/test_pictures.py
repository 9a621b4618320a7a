import io
import warnings

import numpy as np
import pytest
from forms import FORMS, drawn_seven, enlarged, saved
from PIL import Image, ImageDraw
from scipy import ndimage

from htmlib import read_image
from htmlib.imaging import crop_to_ink
from htmlib.preparing.framing import Framing


@pytest.mark.parametrize("form", FORMS)
def test_every_form_loses_at_most_two_points(usps, usps_model, form):
    test = usps.test[:200]
    read = np.array([read_image(FORMS[form](image)) for image in test.images])
    assert usps_model.score(read, test.labels) >= usps_model.score(test.images, test.labels) - 0.0201


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_back_its_digit(few, form):
    for image in few.images[:10]:
        read = read_image(FORMS[form](image), like=few.images)
        assert read.dtype == np.uint8 and len(crop_to_ink(read)) >= 15
        assert max(np.corrcoef(np.roll(read, by, 1).ravel(), image.ravel())[0, 1] for by in (-1, 0, 1)) > 0.7


def test_a_hairline_on_a_large_page_with_a_speck(deep_model):
    page = Image.new("L", (2400, 1800), 255)
    ImageDraw.Draw(page).line([(300, 200), (900, 200), (500, 1100)], 0, 1)
    ImageDraw.Draw(page).rectangle([2000, 1500, 2002, 1502], 0)
    assert deep_model.predict(read_image(saved(np.array(page)), like=deep_model.examples_)[None]) == 7


def test_28_pixels_are_framed_as_mnist_is(mnist):
    image = read_image(drawn_seven(), size=28)
    assert max(crop_to_ink(image).shape) == 20 and ndimage.center_of_mass(image) == pytest.approx((14, 14), abs=0.5)
    measured, assumed = Framing.like(mnist.test.images), Framing.of_size(28)
    assert (measured.extent, measured.by_mass, round(measured.stroke, 1)) == (20, True, assumed.stroke)


def test_a_picture_of_the_models_size_is_only_inverted(few):
    for pixels in (few.images[0], ~few.images[0]):
        assert np.array_equal(read_image(saved(pixels), like=few.images[1:]), few.images[0])


@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros((16, 16), np.uint8),
        np.full((1, 1), 255, np.uint8),
        np.zeros((50, 50, 4), np.uint8),
        np.random.default_rng(0).normal(np.linspace(120, 220, 300), 4, (200, 300)).astype(np.uint8),
    ],
)
def test_a_blank_picture_is_refused(pixels):
    with pytest.raises(ValueError, match="is blank"):
        read_image(saved(pixels))


def test_an_unreadable_or_huge_picture_is_refused(few, monkeypatch):
    whole = saved(enlarged(few.images[0])).getvalue()
    for content in (b"", b"%PDF-1.7", whole[:200]):
        with pytest.raises(ValueError, match="not a readable picture"):
            read_image(io.BytesIO(content))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 20_000)
    with pytest.raises(ValueError, match="exceeds the limit"), warnings.catch_warnings(action="ignore"):
        read_image(io.BytesIO(whole))
