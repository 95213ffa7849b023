from hearth.house.errors import DiskFull


def test_an_error_that_is_added_to_keeps_its_kind_and_its_attributes_and_repeats_no_words():
    full = DiskFull()
    full.status = 503
    longer = full.adding("Nothing was changed.")
    assert (type(longer), longer.status, str(longer)) == (DiskFull, 503, f"{full} Nothing was changed.")
