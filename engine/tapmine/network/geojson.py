"""Polygons and lines from GeoJSON files."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
lazy import shapely

from tapmine.errors import InputError
from tapmine.job.base import Table
from tapmine.network.geography import to_degrees

MAX_GEOJSON_BYTES = 200 * 10**6
KINDS = {1: "lines", 2: "polygons"}


def read_shapes(table: Table, setting: str, dimensions: int) -> tuple[Any, list[dict[str, Any]]]:
    """Return the lines or the polygons, in degrees, and the properties of each."""
    shapes, properties = [], []
    for path in sorted(table.path):
        found, about = _read_file(path, table, setting, dimensions)
        shapes.append(found)
        properties += about
    return np.concatenate(shapes), properties


def _read_file(
    path: str, table: Table, setting: str, dimensions: int
) -> tuple[Any, list[dict[str, Any]]]:
    try:
        if os.path.getsize(path) > MAX_GEOJSON_BYTES:
            raise InputError(f"{path}: over 200 MB. Simplify it, or keep only the main features.")
        document = json.loads(Path(path).read_text(table.encoding).lstrip("\ufeff"))
        features = document.get("features", [document])
        geometries = [feature.get("geometry", feature) for feature in features]
        shapes = shapely.from_geojson([json.dumps(g) if g else None for g in geometries])
        properties = [dict(feature.get("properties") or {}) for feature in features]
        json.dumps(properties, ensure_ascii=False).encode()  # JSON can spell half a character.
        crs = table.crs or (document.get("crs") or {}).get("properties", {}).get("name")
    except OSError as error:
        raise InputError(f"{setting}: {path}: {error.strerror}. Name a GeoJSON file.") from None
    except UnicodeError:
        raise InputError(f"{path}: not {table.encoding} text. Set {setting}.encoding.") from None
    except (ValueError, TypeError, AttributeError, RecursionError, shapely.GEOSException) as error:
        raise InputError(f"{path}: not GeoJSON ({error!s:.80}). Export it as GeoJSON.") from None

    rows = np.flatnonzero(
        (shapely.get_dimensions(shapes) == dimensions) & ~shapely.is_empty(shapes)
    )
    if not len(rows):
        raise InputError(f"{path}: holds no {KINDS[dimensions]}, which {setting} needs.")

    def in_degrees(points: Any) -> Any:
        projection = None if str(crs).endswith(("None", "CRS84", "4326")) else str(crs)
        lat, lon = to_degrees(points[:, 1], points[:, 0], projection, f"{setting}.crs")
        if np.isnan(lat).any():
            raise InputError(
                f"{path}: its points are not longitude, latitude. If they are projected, set "
                f"{setting}.crs, such as EPSG:3414."
            )
        return np.column_stack([lon, lat])

    return shapely.transform(shapes[rows], in_degrees), [properties[row] for row in rows]
