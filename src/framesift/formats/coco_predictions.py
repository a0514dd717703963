"""Read and write a detector's boxes as a COCO file with scores, and read COCO's results list."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

import msgspec

from framesift.errors import BadValueError
from framesift.formats.box_columns import BoxColumns
from framesift.formats.coco import Annotation, Dataset, Image, check_ids, image_row, instances
from framesift.formats.rows import PREDICTED
from framesift.formats.stills import Documents, Still


class Result(Annotation, gc=False):
    file_name: str | None = None  # Ultralytics adds it


def predictions(stills: Sequence[Still], classes: Sequence[str]) -> Documents:
    content = instances(stills, classes, with_scores=True) | {"info": {PREDICTED: True}}
    return {"predictions.json": msgspec.json.encode(content) + b"\n"}


def read_dataset(dataset: Dataset, name: str) -> BoxColumns:
    check_ids(dataset, name)
    return _boxes(dataset.images, dataset.annotations, dataset)


def read_results(
    results: list[Result], name: str, beside: Callable[[], Iterable[tuple[str, Dataset]]]
) -> BoxColumns:
    """A results list has no image sizes or class names. A COCO file `beside` it may have them."""
    files = {str(result.image_id): result.file_name for result in results}
    fitting = [
        (file, images, dataset)
        for file, dataset in beside()
        if (images := _images_in(dataset, files))
    ]
    for file, images, dataset in fitting[1:]:
        if (images, dataset.categories) != (fitting[0][1], fitting[0][2].categories):
            raise BadValueError(
                f"both {fitting[0][0]} and {file} could name the images of {name}: keep one"
            )
    if fitting:
        return _boxes(fitting[0][1], results, fitting[0][2])
    if any(isinstance(result.image_id, int) and not result.file_name for result in results):
        raise BadValueError(
            f"{name} only numbers its images: put the COCO file that lists all of them beside it"
        )
    images = [Image(id, file or id) for id, file in files.items()]
    return _boxes(images, results, Dataset([], []))


def _images_in(dataset: Dataset, files: dict[str, str | None]) -> list[Image]:
    """Return the data set's image for each result's, or nothing if it lacks one."""
    by_id = {str(image.id): image for image in dataset.images}
    by_name = {PurePosixPath(image.file_name).name: image for image in dataset.images}
    by_name |= {PurePosixPath(file).stem: image for file, image in by_name.items()}
    images = []
    for id, file in files.items():
        image = by_name.get(PurePosixPath(file).name) if file else by_id.get(id)
        if not (image := image or (None if file or id.isdecimal() else by_name.get(id))):
            return []
        images.append(msgspec.structs.replace(image, id=id))
    return images


def _boxes(images: list[Image], annotations: Sequence[Annotation], dataset: Dataset) -> BoxColumns:
    names = {str(category.id): category.name for category in dataset.categories}
    if not names:
        names = {id: id for id in {str(annotation.category_id) for annotation in annotations}}
    ids = sorted(names, key=lambda id: (float(id) if id.isdecimal() else 0, id))
    found, frames = BoxColumns(names[id] for id in ids), {}
    for line, image in enumerate(images, 1):
        size = (image.width, image.height) if image.width and image.height else None
        frames[str(image.id)] = found.add_frame(image_row(line, image), size)
    for annotation in (annotation for annotation in annotations if annotation.bbox):
        frame = frames[str(annotation.image_id)]
        try:
            if (name := names.get(str(annotation.category_id))) is None:
                raise ValueError(f"there is no category {annotation.category_id}")
            x, y, width, height = annotation.bbox or ()
            found.add_box(frame, name, (x, y, x + width, y + height), annotation.score)
        except ValueError as error:
            found.fail(frame, error)
    return found
