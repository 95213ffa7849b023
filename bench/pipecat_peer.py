"""Pipecat with its defaults, as the peer of `bench.voice`: pipecat_peer.py PORT MODEL_URL WHISPER_FOLDER PIPER_FILE"""

import asyncio
import sys
from pathlib import Path

from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import InputAudioRawFrame, OutputAudioRawFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.serializers.base_serializer import FrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.piper.tts import PiperTTSService
from pipecat.services.whisper.stt import WhisperSTTService
from pipecat.transports.websocket.server import SingleClientWebsocketServerParams, SingleClientWebsocketServerTransport
from pipecat.workers.runner import WorkerRunner


class PlainSound(FrameSerializer):
    async def serialize(self, frame):
        return frame.audio if isinstance(frame, OutputAudioRawFrame) else None

    async def deserialize(self, data):
        return InputAudioRawFrame(data, 16000, 1)


async def main(port, model_url, whisper, piper):
    params = SingleClientWebsocketServerParams(audio_in_enabled=True, audio_out_enabled=True, serializer=PlainSound())
    transport = SingleClientWebsocketServerTransport(params=params, host="127.0.0.1", port=int(port))
    user, assistant = LLMContextAggregatorPair(
        LLMContext(), user_params=LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
    )
    stages = [
        transport.input(),
        WhisperSTTService(settings=WhisperSTTService.Settings(model=whisper)),
        user,
        OpenAILLMService(
            api_key="none", base_url=f"{model_url}/v1", settings=OpenAILLMService.Settings(model="scripted")
        ),
        PiperTTSService(download_dir=Path(piper).parent, settings=PiperTTSService.Settings(voice=Path(piper).stem)),
        transport.output(),
        assistant,
    ]
    await WorkerRunner().run(PipelineWorker(Pipeline(stages)))


asyncio.run(main(*sys.argv[1:]))
