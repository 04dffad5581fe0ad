"""The columns of the fairway task."""

ENDS = ("lon_start", "lat_start", "lon_end", "lat_end")
SHIP = ("length", "width", "draught", "ship_type")
INPUTS = (*ENDS, *SHIP, "elapsed")
TARGETS = ("lon", "lat", "cog", "sog")
#: A submission may add these half widths of 90% ranges.
RANGES = ("position_range_m", "course_range_deg", "speed_range_kn")
