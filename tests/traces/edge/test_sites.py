"""Lists of sites."""

import gzip

import numpy as np
import pytest
from scipy.spatial import KDTree

from schedlab import SchedlabError
from schedlab.traces.edge import sites
from schedlab.traces.edge.sites import read_sites

CLEAN = "SITE_ID,LATITUDE,LONGITUDE,NAME\n007,60.125,10.125,Quay\n8,60.135,10.145,Quay\n"
KM_A_DEGREE = 111.195


def test_degrees_become_kilometres_east_and_north_of_the_middle(save):
    found = read_sites(save(CLEAN))
    east, north = 0.01 * KM_A_DEGREE * np.cos(np.radians(60.13)), 0.005 * KM_A_DEGREE
    assert found.to_dict("list") == {
        "name": ["007", "8"],
        "x_km": pytest.approx([-east, east], abs=0.001),
        "y_km": pytest.approx([-north, north], abs=0.001),
    }


def test_sites_across_the_date_line_are_neighbours(save):
    found = read_sites(save("lat,lon\n0,179.5\n0,\u2212179.5\n"))
    assert list(found.name) == ["1", "2"]
    assert list(found.x_km) == pytest.approx([-KM_A_DEGREE / 2, KM_A_DEGREE / 2], abs=0.001)


def test_kilometres_are_taken_as_they_are(save):
    found = read_sites(save("Name,X (km),Y (km)\n'=quay,1.5,-2\nmill,0,4\n"))
    assert found.to_numpy().tolist() == [["=quay", 1.5, -2], ["mill", 0, 4]]


@pytest.mark.parametrize(
    "saved",
    [
        "Masts\n\nId;Lat;Lng\n007;60,125;10,125\n;;\n8;60,135;10,145\n",
        "\ufefflong\tlat\tname\r\n10.125\t60.125\t007\r\n10.145\t60.135\t8\r\n",
        CLEAN + "Total,120.26,20.27,\n",
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_sites(save, saved):
    assert read_sites(save(saved)).equals(read_sites(save(CLEAN)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,latitude\n1,60\n", "line 1: no column 'longitude'"),
        ("id,lat,lon\n1,144.9,-37.8\n", "line 2, column lat: '144.9' is not a number from -90 to 90"),
        (CLEAN + "9,60.1,,Mill\n", "line 4, column longitude: '' is not a number"),
        (CLEAN + "9,60.1 N,10,Mill\n", "line 4, column latitude: '60.1 N' is not a number"),
        (CLEAN + "8,60.1,10,Mill\n", "line 4, column site_id: '8' names an earlier site too"),
        ("name;x_km;y_km\na;1.250;2\n", "column x_km: '1.250' may hold thousands or decimals"),
        ("id,submit,access_point,service,work,deadline\n1,0,a,b,1,5\n", "is not a list of sites"),
    ],
)
def test_a_fault_is_named(save, content, message):
    with pytest.raises(SchedlabError, match=message):
        read_sites(save(content))


def test_too_many_lines_are_refused(save, monkeypatch):
    monkeypatch.setattr(sites.LAYOUT, "most_lines", 2)
    with pytest.raises(SchedlabError, match="limit of 2 lines"):
        read_sites(save(CLEAN))


def test_the_real_sites_of_melbourne(real_data):
    places = read_sites(real_data("edge/site-optus-melbCBD.csv"))[["x_km", "y_km"]].to_numpy()
    assert (len(places), np.ptp(places, axis=0).round(1).tolist()) == (125, [2.0, 1.3])
    nearest_m = 1000 * KDTree(places).query(places, 2)[0][:, 1]
    assert np.percentile(nearest_m, [10, 50, 90]) == pytest.approx([14, 43, 104], abs=1)
