"""How the replay tests compare a replay with the run. See `programs/replay/report.h`."""

from backslice.format.recording import Recording
from backslice.replay.timeline.timeline import Timeline
from backslice.replay.timeline.verify import verify
from elftools.elf.elffile import ELFFile


def symbol_span(recording, name):
    """The address and size of one of the program's globals."""
    (program,) = (module for module in recording.modules() if module.is_program)
    with program.copy.open("rb") as file:
        (symbol,) = ELFFile(file).get_section_by_name(".symtab").get_symbol_by_name(name)
    return program.bias + symbol["st_value"], symbol["st_size"]


def check_replay(folder, stdout):
    """The replay is exact, and computes again what the run printed."""
    assert stdout, "the program said nothing"
    with Recording.open(folder) as recording:
        assert recording.complete
        assert b"".join(each.data for each in recording.output() if each.stream == 1) == stdout
        verify(recording)
        with Timeline(recording) as timeline:
            timeline.seek(recording.end)
            assert timeline.read_memory(*symbol_span(recording, "report")).rstrip(b"\0") == stdout


def verify_every_process(folder):
    """Returns how many forks and programs the recording has."""
    with Recording.open(folder) as recording:
        numbers = list(recording.manifest.segments())
    for number in numbers:
        with Recording.open(folder, number) as recording:
            assert recording.complete, recording.argv
            assert any(module.is_program for module in recording.modules())
            verify(recording)
    return len(numbers)
