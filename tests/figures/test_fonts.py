from cinetrack.figures.fonts import USUAL_FONT, legible


def test_a_script_that_the_usual_font_lacks_gets_a_font_that_has_it():
    assert legible("Ж é\n1") == ("Ж é 1", USUAL_FONT)
    # Matplotlib brings a font that has this hiragana.
    text, font = legible("の1")
    assert (text, font != USUAL_FONT) == ("の1", True)
