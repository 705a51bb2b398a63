"""What a person does in a tab of the studio, and a small song to do it to."""

from pathlib import Path

from metrics.made import sung
from playwright.sync_api import expect

import mmsong
from mmsong import Key, Tempo, formats

LYRIC = "The river keeps the moon\nAnd gives it back by day"


def river(*more, language="en"):
    song = sung("the:60:4 riv-:62:4 er:64:4 runs:65:4 r:16", "on:64:4 to:62:4 my:62:4 home:60:4 r:16", *more)
    song.language, song.keys, song.tempos = language, [Key()], [Tempo(120)]
    return song


class Tab:
    def __init__(self, context, address):
        self.page, self.address = context.new_page(), address
        self.page.goto(address)
        self.ready()

    def ready(self):
        expect(self.at("body")).not_to_have_attribute("inert", "")

    def another(self):
        return Tab(self.page.context, self.address)

    def reload(self):
        self.page.reload()
        self.ready()

    def at(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.at(f'[aria-label="{label}"]')

    def line(self, number):
        return self.field(f"Words of line {number}")

    def keep(self, *numbers):
        for number in numbers:
            self.field(f"Keep line {number}").click()

    def idle(self):
        expect(self.at("#busy")).to_be_hidden()
        expect(self.at("body")).not_to_contain_class("waiting")

    def write(self, name):
        """Press a button that writes, and return the take. What the page said of it is kept as `notice`."""
        self.button(name).click()
        self.idle()
        assert self.at("#error").text_content() == ""
        self.notice = self.at("#notice").text_content()
        return self.song()

    def drop(self, name, content):
        """Drop a file's bytes, or a song in the format that the name gives."""
        data = content if isinstance(content, bytes) else formats.render(content, name)
        script = """([name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }"""
        self.page.evaluate(script, [name, [*data]])
        self.idle()

    def download(self, selector):
        with self.page.expect_download() as saved:
            self.at(f"#formats {selector}").dispatch_event("click")
        return saved.value

    def song(self):
        path = Path(self.download("[data-extension=json]").path())
        return mmsong.read(path.rename(path.with_suffix(".json")))

    def has_takes(self, *names):
        expect(self.at(".take strong")).to_have_text(names)

    def show(self, name):
        self.at(f'.take[title="{name}"]').click()

    def engraved(self, song):
        expect(self.at("#score .syl")).to_have_text([syllable.text for syllable in song.syllables])
