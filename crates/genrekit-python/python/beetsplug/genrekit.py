"""A beets plugin that gives tracks a genre, with `beet genrekit` and on import."""

import os
from collections.abc import Iterable
from typing import Any

import genrekit
from beets import config, library, plugins, ui

# beets 2.7 replaced the field `genre` with a list.
GENRE = "genres" if "genres" in library.Item._fields else "genre"


class GenrekitPlugin(plugins.BeetsPlugin):  # type: ignore[misc]
    """genrekit writes the files itself, so that `genrekit tag --undo` can restore them."""

    def __init__(self) -> None:
        super().__init__()
        self.config.add(
            {
                "auto": True,
                "model": None,
                "force": False,
                "min_confidence": 0.5,
                "by_album": True,
                "second_genre": False,
            }
        )
        self.register_listener("import_task_files", self.on_import)

    def commands(self) -> list[Any]:
        command = ui.Subcommand("genrekit", help="set genres from the sound of the music")
        add = command.parser.add_option
        add("-f", "--force", action="store_true", help="also replace existing genres")
        add("-p", "--pretend", action="store_true", help="only show what would change")
        command.func = self.run
        return [command]

    def run(self, lib: Any, options: Any, query: list[str]) -> None:
        for item, genres in self.set_genres(lib.items(query), options.force, options.pretend):
            ui.print_(f"{item}: {', '.join(genres)}")

    def on_import(self, task: Any) -> None:
        if self.config["auto"].get(bool):
            self.set_genres(task.imported_items(), force=False, pretend=False)

    def load_model(self) -> genrekit.Model:
        if not self.config["model"].get():
            return genrekit.Model.built_in()
        try:
            return genrekit.Model.load(self.config["model"].as_filename())
        except (OSError, ValueError) as error:
            raise ui.UserError(f"genrekit: {error}") from error

    def set_genres(
        self, items: Iterable[Any], force: bool, pretend: bool
    ) -> list[tuple[Any, list[str]]]:
        """Returns each item that gets genres, with those."""
        force = bool(force) or self.config["force"].get(bool)
        by_path = {os.fsdecode(item.path): item for item in items if force or not item[GENRE]}
        results = genrekit.tag(
            list(by_path),
            model=self.load_model(),
            write=config["import"]["write"].get(bool) and not pretend,
            overwrite=force,
            min_confidence=self.config["min_confidence"].as_number(),
            by_album=self.config["by_album"].get(bool),
            second_genre=self.config["second_genre"].get(bool),
        )
        changed = []
        for result in results:
            item = by_path[result["path"]]
            if result.get("action") == "set":
                genres = [
                    result[key]["label"] for key in ("genre", "second_genre") if key in result
                ]
                changed.append((item, genres))
                if not pretend:
                    item[GENRE] = genres if GENRE == "genres" else genres[0]
                    if result["written"]:
                        item.mtime = item.current_mtime()
                    item.store()
            elif "error" in result:
                self._log.error("{0}: {1}", result["path"], result["error"])
            else:
                self._log.debug("{0}: {1}", result["path"], result["action"])
        if not pretend:
            _set_album_genres(item for item, _ in changed)
        return changed


def _set_album_genres(items: Iterable[Any]) -> None:
    """An album gets the genres that all of its tracks have, and otherwise keeps its own."""
    for item in {item.album_id: item for item in items if item.album_id}.values():
        album = item.get_album()
        if all(track[GENRE] == item[GENRE] for track in album.items()):
            album[GENRE] = item[GENRE]
            album.store(inherit=False)
