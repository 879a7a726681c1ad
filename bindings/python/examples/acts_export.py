"""Writes the files that `traccc` reads of an ACTS geometry, for the generic detector in both of ACTS's models.

Usage: acts_export.py FOLDER. It needs `pip install pyacts`.
"""

import sys
from pathlib import Path

import acts
import acts.examples
import acts.examples.json
import acts.json

context = acts.GeometryContext.dangerouslyDefaultConstruct()
folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)

detector = acts.examples.GenericDetector(gen3=True)
text = acts.json.TrackingGeometryJsonConverter().toJson(context, detector.trackingGeometry())
(folder / "tracking-geometry.json").write_text(text)

detector = acts.examples.GenericDetector()
geometry, level = detector.trackingGeometry(), acts.logging.WARNING
job = acts.examples.Sequencer(events=1, numThreads=1, logLevel=level, outputDir=str(folder))
job.addWriter(acts.examples.CsvTrackingGeometryWriter(level=level, trackingGeometry=geometry, outputDir=str(folder)))
job.run()
every_surface = acts.json.MaterialMapJsonConverter.Config(context=context)
name, json = str(folder / "material-map"), acts.examples.json.JsonFormat.Json
writer = acts.examples.json.JsonMaterialWriter(level=level, converterCfg=every_surface, fileName=name, writeFormat=json)
writer.write(geometry)
