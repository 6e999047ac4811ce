def find_departures(cine, slices):
    return {}
