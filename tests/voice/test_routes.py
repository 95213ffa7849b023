import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import openai
import pytest

from hearth.voice.sound import RATE
from tests.support.house import unique
from tests.support.speech import as_wav, noise, speech

WORDS = "The river is high this morning."


@pytest.fixture
def client(house, resident):
    with openai.OpenAI(base_url=f"{house.url}/v1", api_key=house.new_key(resident), max_retries=0, timeout=900) as made:
        yield made


def recording(container, codec):
    with av.open(file := io.BytesIO(), "w", format=container) as output:
        stream = output.add_stream(codec, rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.frombuffer(speech(WORDS), np.int16)[None], "s16", "mono")
        frame.sample_rate = RATE
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def test_each_kind_of_recording_is_transcribed_and_what_is_not_speech_gives_no_words(client):
    def heard(content, **options):
        return client.audio.transcriptions.create(model="whisper-1", file=("a", content), **options)

    for kind in (("wav", "pcm_s16le"), ("webm", "libopus"), ("mp4", "aac"), ("ogg", "libopus")):
        assert heard(recording(*kind)).text.lower() == WORDS.lower()
    assert "00:00:00,000 --> " in heard(as_wav(speech(WORDS)), response_format="srt", language="en-GB")
    assert heard(as_wav(noise(2))).text == ""
    for content, options in (
        (b"#EXTM3U\n#EXTINF:1,\nother.wav", {}),
        (b"", {}),
        (as_wav(noise(1)), {"language": "elvish"}),
    ):
        with pytest.raises(openai.BadRequestError):
            heard(content, **options)


def test_speech_is_in_a_residents_voice_and_only_for_a_key_that_reaches_them(house, model, client, resident):
    for form in ("mp3", "opus", "aac", "flac", "wav"):
        content = client.audio.speech.create(
            model="tts-1", voice=resident, input=f"**{WORDS}** 🙂", response_format=form
        ).content
        with av.open(io.BytesIO(content)) as file:
            assert 1 < sum(frame.samples / frame.sample_rate for frame in file.decode(audio=0)) < 4
    assert "morning" in client.audio.transcriptions.create(model="whisper-1", file=("a", content)).text
    with pytest.raises(openai.NotFoundError):
        client.audio.speech.create(model="tts-1", voice=house.add_resident(model), input="Hello")


class SpeechServer(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.asked.append(
            (self.path, self.rfile.read(int(self.headers["Content-Length"])).decode(), self.headers["Authorization"])
        )
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(as_wav(noise(0.5)))

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("kind", "path", "field"),
    [("pocket", "/tts", "voice_url=alba"), ("chatterbox", "/v1/audio/speech", '"voice":"alba"')],
)
def test_a_speech_server_speaks_and_piper_takes_over_when_it_is_down(house, resident, steward, kind, path, field):
    with ThreadingHTTPServer(("127.0.0.1", 0), SpeechServer) as server:
        server.asked, server.status, name = [], 200, unique(kind)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        house.ask(
            "POST",
            "/speech-servers",
            {"name": name, "kind": kind, "url": f"http://127.0.0.1:{server.server_port}", "key": "sesame"},
        )
        assert house.run("voice", "set", resident, f"{name}/alba").returncode == 0
        house.say(resident, "Hello")

        def first_clip():
            return json.loads(
                steward.get(
                    f"/voice/{resident}/aloud", params={"exchange": house.history(resident)[0]["id"]}
                ).text.splitlines()[0]
            )

        assert (first_clip()["notice"], first_clip()["rate"]) == (None, 24000)
        assert (server.asked[-1][0], field in server.asked[-1][1], server.asked[-1][2]) == (path, True, "Bearer sesame")
        server.status = 500
        assert ("Piper is speaking instead" in first_clip()["notice"], first_clip()["rate"]) == (True, 22050)
        server.shutdown()
    assert "sesame" not in steward.get("/house/voice").text + steward.get("/house/log").text
    assert "not a voice" in house.run("voice", "set", resident, "../nobody").stderr
