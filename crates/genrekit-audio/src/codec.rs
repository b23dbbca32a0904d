//! Creates the decoder for a codec, or returns an error that names the unsupported codec.

use genrekit_core::{Error, Result};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, well_known as codec};

use crate::he_aac;
use crate::packets::{check_channels, convert};

pub(crate) fn make_decoder(parameters: &AudioCodecParameters) -> Result<Box<dyn AudioDecoder>> {
    let channels = parameters.channels.as_ref().map_or(0, |channels| channels.count());
    check_channels(channels)?;
    // The first five bits of AAC's AudioSpecificConfig are its object type.
    let object_type = parameters.extra_data.as_ref().and_then(|config| Some(config.first()? >> 3));
    let name = match parameters.codec {
        codec::CODEC_ID_AAC if matches!(object_type, Some(5 | 29)) => {
            return Err(he_aac::unsupported());
        }
        codec::CODEC_ID_AAC if object_type.is_some_and(|kind| kind != 2) => "AAC other than AAC-LC",
        codec::CODEC_ID_AAC if channels > 2 => "AAC in surround sound",
        codec::CODEC_ID_OPUS if channels > 2 => "Opus in surround sound",
        #[cfg(feature = "opus")]
        codec::CODEC_ID_OPUS => {
            use symphonia::core::codecs::registry::RegisterableAudioDecoder;
            use symphonia_adapter_libopus::OpusDecoder;
            return OpusDecoder::try_registry_new(parameters, &Default::default()).map_err(convert);
        }
        #[cfg(not(feature = "opus"))]
        codec::CODEC_ID_OPUS => "the Opus codec",
        codec::CODEC_ID_AC3 => "the AC-3 codec",
        codec::CODEC_ID_EAC3 => "the E-AC-3 codec",
        codec::CODEC_ID_DCA => "the DTS codec",
        codec::CODEC_ID_TRUEHD => "the TrueHD codec",
        codec::CODEC_ID_SPEEX => "the Speex codec",
        codec::CODEC_ID_TTA => "the True Audio codec",
        codec::CODEC_ID_WAVPACK => "the WavPack codec",
        codec::CODEC_ID_WMA => "the WMA codec",
        _ => {
            let codecs = symphonia::default::get_codecs();
            return codecs.make_audio_decoder(parameters, &Default::default()).map_err(convert);
        }
    };
    Err(Error::Unsupported(name.into()))
}
