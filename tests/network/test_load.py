import json
import pickle
import zipfile

import h3
import polars as pl
import pytest

from tapmine.errors import InputError
from tapmine.job.network import NetworkSettings
from tapmine.network.coverage import route_coverage, stop_coverage
from tapmine.network.load import load_network
from tapmine.network.model import PATTERN_SCHEMA, STOP_SCHEMA
from tapmine.network.snap import snap

STOPS = "stop_id,lat,lon\nA,48.005,2.005\nB,48.0051,2.0051\nC,48.005,2.015\nD,48.5,2.5\n"
FEED = {
    "stops.txt": "stop_id,stop_name,stop_lat,stop_lon,parent_station\n"
    "Z,Hub,48,2,\nH1,,,,Z\nH2,Hub 2,48,2.0001,Z\nH2a,,,,H2\nB,B,48,2.01,\nC,C,48,2.02,\n"
    "D,D,48.01,2.01,\n",
    "routes.txt": "route_id,route_short_name\nr1,1\nr2,r1\n",
    "trips.txt": "route_id,trip_id\nr1,out\nr1,again\nr1,back\nr1,branch\nr2,loop\n",
    "stop_times.txt": "trip_id,stop_id,stop_sequence\nout,C,10\nout,H1,1\nout,B,2\n"
    "again,H1,1\nagain,B,2\nagain,C,3\nback,C,1\nback,B,2\nback,H2,3\n"
    "branch,H1,1\nbranch,B,2\nbranch,D,3\nloop,B,1\nloop,C,2\nloop,D,3\nloop,B,4\n",
}


@pytest.fixture
def load(tmp_path):
    """Load a network whose files are given as text, or as (text, options)."""

    def load_texts(**settings):
        for key in settings.keys() & {"stops", "routes", "pois", "regions", "roads"}:
            given = settings[key]
            text, options = given if isinstance(given, tuple) else (given, {})
            (tmp_path / key).write_text(text)
            settings[key] = {"path": str(tmp_path / key), **options}
        return load_network(NetworkSettings(**settings))

    return load_texts


def column(network, name, ids="ABCD"):
    return network.places(pl.Series(list(ids)))[name].to_list()


def runs(network, route):
    heads = network.stops.unique("station", keep="first")
    visits = network.patterns.filter(route=route).join(heads, on="station", maintain_order="left")
    return sorted("".join(rows["stop_id"]) for _, rows in visits.group_by("pattern"))


def geojson(kind, shapes, **more):
    features = [
        {"type": "Feature", "properties": about, "geometry": {"type": kind, "coordinates": points}}
        for about, points in shapes
    ]
    return json.dumps({"type": "FeatureCollection", "features": features, **more})


def box(west, south, east, north):
    return [[[west, south], [east, south], [east, north], [west, north], [west, south]]]


def test_no_network_is_an_empty_one(load):
    network = load()
    assert (network.stops.schema, network.patterns.schema) == (STOP_SCHEMA, PATTERN_SCHEMA)
    assert column(network, "region", ["A", None]) == ["stop A", None]
    assert not network.has_functions


def test_tables_with_a_header_alone_are_empty(load):
    network = load(stops="stop_id,lat,lon\n", routes="route,seq,stop_id", pois="lat,lon,category")
    assert network.stops.is_empty()


def test_without_regions_each_stop_is_its_own(load):
    assert column(load(stops=STOPS), "region") == ["stop A", "stop B", "stop C", "stop D"]


def test_routes_follow_seq_as_a_number_and_may_name_new_stops(load):
    network = load(stops=STOPS, routes="route,seq,stop_id\n1,10,E\n1,9,B\n1,1,A\n1.0,1,A\n")
    assert runs(network, "1") == ["ABE"]


def test_directions_of_a_headerless_table_are_patterns(load):
    names = {"header": ["route", "direction", "seq", "stop_id"]}
    network = load(routes=("1,up,1,A\n1,up,2,B\n1,down,1,C\n1,down,2,A\n", names))
    assert runs(network, "1") == ["AB", "CA"]


def test_an_interchange_listed_twice_is_one_stop(load):
    network = load(stops="stop_id,lat,lon,region\nA,48,2,\nA,48.001,2,North\nB,0,0,\n")
    assert network.stops.select("lat", "region").rows() == [(48, "North"), (None, None)]


def test_a_stop_with_no_id_or_with_two_places_is_noted_and_not_guessed(load):
    network = load(stops="stop_id,lat,lon\nA,48,2\nA,49,2\n,48,2\n")
    assert network.stops.select("stop_id", "lat").rows() == [("A", None)]
    assert "row 4: no stop_id" in network.notes[0]
    assert "row 3: stop A" in network.notes[1]


def test_projected_stops_become_degrees(load):
    network = load(stops=("stop_id,lon,lat\nA,28001.642,38744.572\n", {"crs": "EPSG:3414"}))
    assert network.stops.select("lat", "lon").row(0) == pytest.approx((1.366667, 103.833333))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stops": "stop_id,region\nA,1\nA,2\n"}, "row 3: stop A .* another region"),
        ({"stops": "stop_id,lat,lon\nA,38744,28001\n"}, "network.stops.crs"),
        ({"stops": "stop_id,lat,lon\nA,{north},2\n"}, "row 2: lat is '{north}'"),
        ({"stops": "stop_id,lat\nA,48\n"}, "columns.lon"),
        ({"stops": (STOPS, {"crs": "EPSG:0"})}, "not a known projection"),
        ({"routes": "route,seq,stop_id\n1,1,A\n1,1,B\n"}, "row 3: .*columns.direction"),
        ({"routes": "route,seq,stop_id\n1,,A\n"}, "row 2: no seq"),
        ({"pois": "lat,lon,kind\n48,2,x\n"}, "columns.category"),
        ({"pois": "lat,lon,category\n48,2,xyz\n"}, "network.categories"),
        ({"regions": "stop_id\nA\n"}, "not GeoJSON"),
        ({"regions": "[1]"}, "not GeoJSON"),
        ({"regions": geojson("Polygon", [])}, "no polygons"),
        ({"regions": geojson("Polygon", [({"name": "\ud800"}, box(2, 48, 3, 49))])}, "encoding"),
        ({"regions": geojson("Polygon", [({}, box(1, 1, 500, 500))])}, "network.regions.crs"),
        ({"roads": geojson("LineString", [({}, [[2, 48], [3, 48]])])}, "enclose no area"),
        ({"gtfs": "absent.zip"}, "No such file"),
    ],
)
def test_a_faulty_table_gets_a_message_with_the_mend(load, settings, message):
    with pytest.raises(InputError, match=message):
        load(**settings)


@pytest.mark.parametrize("form", ["folder", "zip", "subfolder"])
def test_a_feed_gives_stations_branches_loops_and_both_directions(tmp_path, form):
    with zipfile.ZipFile(tmp_path / "feed.zip", "w") as archive:
        for name, text in FEED.items():
            archive.writestr(f"feed/{name}" if form == "subfolder" else name, text)
        archive.extractall(tmp_path / "feed")
    settings = NetworkSettings(gtfs=str(tmp_path / ("feed" if form == "folder" else "feed.zip")))
    network = load_network(settings)
    assert runs(network, "r1") == runs(network, "1") == ["CBZ", "ZBC", "ZBD"]
    assert runs(network, "r2") == ["BCDB"]
    assert len(set(column(network, "station", ["Z", "H1", "H2", "H2a"]))) == 1
    assert column(network, "name", ["H1"]) == ["Hub"]
    assert settings.paths() == [settings.gtfs]


@pytest.mark.parametrize(
    "stops", [b"stop_id\nCaf\xe9\n", b"id\nA\n", b"stop_id,stop_lat,stop_lon\nA,38744,28001\n"]
)
def test_a_faulty_feed_is_offered_no_setting_that_it_lacks(tmp_path, stops):
    (tmp_path / "stops.txt").write_bytes(stops)
    with pytest.raises(InputError, match=r"stops\.txt.*A GTFS feed is UTF-8") as raised:
        load_network(NetworkSettings(gtfs=str(tmp_path)))
    assert "network.gtfs." not in str(raised.value)


def test_a_feed_zipped_by_an_unknown_method_is_to_be_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "feed.zip", "w") as archive:
        archive.writestr("stops.txt", FEED["stops.txt"])
        archive.getinfo("stops.txt").compress_type = 9  # Deflate64.
    with pytest.raises(InputError, match="Unpack it"):
        load_network(NetworkSettings(gtfs=str(tmp_path / "feed.zip")))


def test_a_map_or_feed_past_its_limit_is_refused(load, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="not GeoJSON"):
        load(regions="[" * 100_000)
    monkeypatch.setattr("tapmine.network.geojson.MAX_GEOJSON_BYTES", 10)
    with pytest.raises(InputError, match="Simplify"):
        load(regions=geojson("Polygon", [({}, box(2, 48, 3, 49))]))
    monkeypatch.setattr("tapmine.network.gtfs.MAX_FILE_BYTES", 10)
    (tmp_path / "stops.txt").write_text(FEED["stops.txt"])
    with pytest.raises(InputError, match="Cut the feed down"):
        load(gtfs=str(tmp_path))


def test_a_feed_that_lacks_a_file_is_refused_by_name(tmp_path):
    (tmp_path / "stops.txt").write_text(FEED["stops.txt"])
    with pytest.raises(InputError, match=r"no routes\.txt"):
        load_network(NetworkSettings(gtfs=str(tmp_path)))


@pytest.mark.parametrize(
    ("feed", "stops", "route"),
    [
        ("gtfs/sample-feed-1.zip", 9, "CITY"),
        ("gtfs/caltrain", 64, "Baby Bullet"),
        ("riga/GTFS.zip", 1600, "riga_tram_11"),
    ],
)
def test_published_feeds_load(shared, feed, stops, route):
    network = load_network(NetworkSettings(gtfs=str(shared / "data" / feed)))
    assert network.stops["lat"].count() >= stops
    assert len(runs(network, route)) >= 2


def test_the_smallest_polygon_names_a_stop_and_one_outside_is_its_own(load):
    shapes = [({"Nom": "City"}, box(2, 48, 2.1, 48.1)), ({"Nom": "Old"}, box(2, 48, 2.01, 48.01))]
    network = load(stops=STOPS + "E,,\n", regions=geojson("Polygon", shapes))
    assert column(network, "region", "ABCDE") == ["Old", "Old", "City", "stop D", "stop E"]


def test_projected_polygons_follow_their_own_crs(load):
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}
    shapes = [({}, box(222_000, 6_100_000, 224_000, 6_110_000))]
    network = load(stops=STOPS, regions=geojson("Polygon", shapes, crs=crs))
    assert column(network, "region", "AC") == ["region 1", "stop C"]


def test_crossing_roads_enclose_regions_but_a_dual_carriageway_does_not(load):
    lines = [[[x, 47.99], [x, 48.02]] for x in (2, 2.01, 2.0101, 2.02)]
    lines += [[[1.99, y], [2.03, y]] for y in (48, 48.01)]
    roads = geojson("LineString", [({}, line) for line in lines])
    network = load(stops=STOPS + "E,48.005,2.01002\nF,,\n", roads=roads)
    a, b, c, d, e, f = column(network, "region", "ABCDEF")
    assert a == b == e != c
    assert (c[:5], d, f) == ("block", "stop D", "stop F")


def pois(*groups):
    rows = (f"{lat},{lon},{kind}\n" * count for lat, lon, kind, count in groups)
    return "lat,lon,category\n" + "".join(rows)


CITY = pois(
    *((48.005, 2.005, "Restaurants", 10), (48.005, 2.005, "amenity=school", 3)),
    *((48.005, 2.015, "fast_food", 50), (48.005, 2.015, "school", 1)),
    *((48.5, 2.5, "餐饮服务;中餐厅", 10), (48.5, 2.5, "barber", 9), (48.5, 2.5, "post office", 4)),
)


def test_a_common_category_does_not_win_everywhere(load):
    network = load(stops=STOPS, pois=CITY)
    assert column(network, "function") == ["education", "education", "food", "service"]
    assert column(network, "region", "A") == [h3.latlng_to_cell(48.005, 2.005, 8)]


def test_the_jobs_categories_go_before_the_usual_ones(load):
    network = load(stops=STOPS, pois=CITY, categories={"Work": "school", "ignore": ["post"]})
    assert column(network, "function", "AD") == ["work", "food"]


def test_points_of_interest_serve_the_stops_tables_own_regions(load):
    stops = "stop_id,lat,lon,region,function\nA,48.005,2.005,N,\nB,,,N,\nC,48.005,2.015,S,Home\n"
    assert column(load(stops=stops, pois=CITY), "function", "ABC") == ["education"] * 2 + ["home"]


def test_coordinates_snap_to_a_near_stop_or_else_to_a_cell_with_a_place(load):
    network = pickle.loads(pickle.dumps(load(stops=STOPS.removesuffix("D,48.5,2.5\n"), pois=CITY)))
    lat = pl.Series(["48.005", "48.0052", "48.5", "0", None, "91", "north"])
    lon = pl.Series([2.005, 2.0052, 2.5, 0, 2, 2, 2], dtype=pl.Float64)
    stops = snap(network, NetworkSettings(), lat, lon, None)
    assert stops.to_list() == ["A", "B", h3.latlng_to_cell(48.5, 2.5, 9), *[None] * 4]
    cell = network.places(stops).row(2, named=True)
    assert (cell["lat"], cell["lon"]) == pytest.approx((48.5, 2.5), abs=0.003)
    assert h3.get_resolution(cell["region"]) == 8
    assert snap(network, NetworkSettings(), lat.clear(), lon.clear(), None).is_empty()


def test_polygons_and_points_of_interest_apply_to_cells(load):
    regions = geojson("Polygon", [({"name": "Far"}, box(2.4, 48.4, 2.6, 48.6))])
    network = load(regions=regions, pois=CITY)
    stops = snap(network, NetworkSettings(), pl.Series([6190443]), pl.Series([278298]), "EPSG:3857")
    assert network.places(stops).select("region", "function").row(0) == ("Far", "food")


def test_coverage_counts_names_and_rides(load):
    network = load(routes="route,seq,stop_id\n1,1,A\n1,2,B\n")
    found = stop_coverage(
        network, pl.Series([None, "A", "X", "A", "Y"]), pl.Series([9, 2, 1, 1, 0])
    )
    assert (found.named, found.matched, found.ride_share) == (2, 1, 0.75)
    assert "'X'" in str(found)
    assert "no routes" in str(route_coverage(network, pl.Series([None]), pl.Series([1])))
