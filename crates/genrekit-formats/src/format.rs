//! The formats, with the bytes that identify each.

/// The formats that genrekit reads itself, and `Other` for those that it leaves to ffmpeg.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named for its format")]
pub enum Family {
    Adts,
    Aiff,
    Au,
    Caf,
    Flac,
    Matroska,
    Mp4,
    Mpeg,
    Ogg,
    Wav,
    Other,
}

/// An audio file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The format's common name.
    pub name: &'static str,
    /// Which of genrekit's readers handles the format.
    pub family: Family,
    /// The name of ffmpeg's demuxer, as given to `-f`. It is empty if ffmpeg has none.
    pub demuxer: &'static str,
}

/// Each format's signature: the bytes that it has at one or more offsets.
#[rustfmt::skip]
#[expect(clippy::type_complexity)]
const SIGNATURES: &[(&[(usize, &[u8])], &str, Family, &str)] = &[
    (&[(0, b"RIFF"), (8, b"WAVE")], "WAV", Family::Wav, "wav"),
    (&[(0, b"RF64")], "RF64", Family::Wav, "wav"),
    (&[(0, b"BW64")], "BW64", Family::Wav, "wav"),
    (&[(0, b".snd")], "Sun audio", Family::Au, "au"),
    (&[(0, b"FORM"), (8, b"AIF")], "AIFF", Family::Aiff, "aiff"),
    (&[(0, b"fLaC")], "FLAC", Family::Flac, "flac"),
    (&[(0, b"OggS")], "Ogg", Family::Ogg, "ogg"),
    (&[(0, b"caff")], "CAF", Family::Caf, "caf"),
    (&[(0, b"\x1a\x45\xdf\xa3")], "Matroska or WebM", Family::Matroska, "matroska"),
    (&[(4, b"ftyp")], "MP4", Family::Mp4, "mov"),
    (&[(4, b"moov")], "MP4", Family::Mp4, "mov"),
    (&[(4, b"mdat")], "MP4", Family::Mp4, "mov"),
    (&[(0, b"\0"), (4, b"free")], "MP4", Family::Mp4, "mov"),
    (&[(0, b"\0"), (4, b"wide")], "MP4", Family::Mp4, "mov"),
    (&[(0, b"RIFX"), (8, b"WAVE")], "big-endian WAV", Family::Other, "wav"),
    (&[(0, b"riff\x2e\x91\xcf\x11")], "Wave64", Family::Other, "w64"),
    (&[(0, b"wvpk")], "WavPack", Family::Other, "wv"),
    (&[(0, b"MAC "), (5, b"\x0f")], "Monkey's Audio (APE)", Family::Other, "ape"),
    (&[(0, b"MAC "), (5, b"\x0e")], "Monkey's Audio (APE)", Family::Other, "ape"),
    (&[(0, b"TTA1")], "True Audio (TTA)", Family::Other, "tta"),
    (&[(0, b"tBaK")], "TAK", Family::Other, "tak"),
    (&[(0, b"ajkg")], "Shorten", Family::Other, "shn"),
    (&[(0, b"MPCK")], "Musepack", Family::Other, "mpc8"),
    (&[(0, b"MP+")], "Musepack", Family::Other, "mpc"),
    (&[(0, b"\x30\x26\xb2\x75\x8e\x66\xcf\x11")], "Windows Media (WMA)", Family::Other, "asf"),
    (&[(0, b"DSD \x1c\0")], "DSD (DSF)", Family::Other, "dsf"),
    (&[(0, b"FRM8")], "DSD (DSDIFF)", Family::Other, "iff"),
    (&[(0, b"FORM"), (10, b"SV")], "Amiga IFF", Family::Other, "iff"),
    (&[(0, b"FORM"), (9, b"SVX")], "Amiga IFF", Family::Other, "iff"),
    (&[(0, b"\x0b\x77")], "AC-3 or E-AC-3", Family::Other, "ac3"),
    (&[(0, b"\x7f\xfe\x80\x01")], "DTS", Family::Other, "dts"),
    (&[(0, b"\xff\x1f\x00\xe8")], "DTS", Family::Other, "dts"),
    (&[(0, b"DTSHDHDR")], "DTS-HD", Family::Other, "dtshd"),
    (&[(4, b"\xf8\x72\x6f\xba")], "Dolby TrueHD", Family::Other, "truehd"),
    (&[(4, b"\xf8\x72\x6f\xbb")], "MLP", Family::Other, "mlp"),
    (&[(0, b"#!AMR")], "AMR", Family::Other, "amr"),
    (&[(0, b".RMF")], "RealAudio", Family::Other, "rm"),
    (&[(0, b".ra\xfd")], "RealAudio", Family::Other, "rm"),
    (&[(0, b"ea3\x03")], "ATRAC (OMA)", Family::Other, "oma"),
    (&[(0, b"EA3\x01")], "ATRAC (OMA)", Family::Other, "oma"),
    (&[(0, b"TWIN97")], "TwinVQ", Family::Other, "vqf"),
    (&[(0, b"Creative Voice")], "Creative Voice (VOC)", Family::Other, "voc"),
    (&[(0, b"NIST_1A")], "NIST SPHERE", Family::Other, "nistsphere"),
    (&[(0, b"\x64\xa3"), (3, b"\0")], "IRCAM", Family::Other, "ircam"),
    (&[(0, b".SoX")], "SoX", Family::Other, "sox"),
    (&[(0, b"FLV\x01")], "Flash video (FLV)", Family::Other, "flv"),
    (&[(0, b"RIFF"), (8, b"AVI ")], "AVI", Family::Other, "avi"),
    (&[(0, b"\0\0\x01\xba")], "MPEG program stream", Family::Other, "mpeg"),
    (&[(0, b"\x47"), (188, b"\x47"), (376, b"\x47"), (564, b"\x47"), (752, b"\x47")],
        "MPEG transport stream", Family::Other, "mpegts"),
    (&[(0, b"Extended Module: ")], "tracker module (XM)", Family::Other, "libopenmpt"),
    (&[(0, b"IMPM")], "tracker module (IT)", Family::Other, "libopenmpt"),
    (&[(44, b"SCRM")], "tracker module (S3M)", Family::Other, "libopenmpt"),
    (&[(1080, b"M.K.")], "tracker module (MOD)", Family::Other, "libopenmpt"),
    (&[(1081, b"CHN")], "tracker module (MOD)", Family::Other, "libopenmpt"),
    // No release of ffmpeg reads the last three, but an error can name them.
    (&[(0, b"OFR ")], "OptimFROG", Family::Other, ""),
    (&[(0, b"ADIF")], "AAC in ADIF", Family::Other, ""),
    (&[(0, b"MThd")], "MIDI", Family::Other, ""),
];

impl Format {
    /// MP1, MP2 and MP3, which have no signature and are recognized by their frames.
    pub const MPEG: Self = Self { name: "MPEG audio", family: Family::Mpeg, demuxer: "mp3" };
    /// AAC without a container, which is recognized by its frames.
    pub const ADTS: Self = Self { name: "ADTS", family: Family::Adts, demuxer: "aac" };
    /// The number of bytes that [`Format::from_signature`] needs to distinguish all formats.
    pub const SIGNATURE_BYTES: usize = 1084;

    /// The format whose signature is in `head`, the first bytes of a file.
    pub fn from_signature(head: &[u8]) -> Option<Self> {
        let has = |&(at, part): &(usize, &[u8])| head.get(at..at + part.len()) == Some(part);
        let &(_, name, family, demuxer) = SIGNATURES.iter().find(|row| row.0.iter().all(has))?;
        Some(Self { name, family, demuxer })
    }

    /// Whether the format's signature alone shows that a file is recorded audio. It is false for
    /// containers that may hold video, MIDI, tracker modules, and signatures of under four bytes.
    pub fn is_only_audio(&self) -> bool {
        let others = "mov matroska ogg asf rm flv avi mpeg mpegts libopenmpt ac3 ircam mpc";
        self.name != "MIDI" && !others.split(' ').any(|other| other == self.demuxer)
    }
}

/// Whether a file extension, given without its dot, is one of an audio format. Case is ignored.
pub fn is_audio_extension(extension: &str) -> bool {
    const EXTENSIONS: &str = "\
        3ga 8svx aa3 aac aax ac3 adts aif aifc aiff alac amr ape au awb bwf caf dff dsf dts dtshd \
        eac3 ec3 fla flac m4a m4b m4p m4r mka mlp mp1 mp2 mp3 mp4 mpa mpc mpga mpp ofr ofs oga ogg \
        oma opus ra rf64 shn snd sph spx tak thd tta voc vqf w64 wav wave weba webm wma wv";
    EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
}
