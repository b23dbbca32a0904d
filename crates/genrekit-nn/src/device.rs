//! Where a network runs, and in what precision.

use std::fmt;
use std::str::FromStr;

use genrekit_core::{Error, Result, parallel};
use serde::{Deserialize, Serialize};
use tch::{Cuda, Kind};

/// A processor. As text it is `auto`, `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Device {
    /// The first GPU if there is one, and else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU with this number.
    Cuda(usize),
}

impl Device {
    /// The device that will be used. A GPU that is absent is an error, never the CPU in its place.
    pub fn resolve(self) -> Result<Self> {
        let index = match self {
            Self::Auto if Cuda::is_available() => return Ok(Self::Cuda(0)),
            Self::Auto | Self::Cpu => return Ok(Self::Cpu),
            Self::Cuda(index) => index,
        };
        let cause = match Cuda::device_count() as usize {
            count if index < count => return Ok(self),
            _ if !tch::utils::has_cudart() => {
                "this program has not loaded libtorch_cuda".to_owned()
            }
            0 => "libtorch finds no NVIDIA GPU with a working driver".to_owned(),
            count => format!("the last GPU is cuda:{}", count - 1),
        };
        Err(Error::Unsupported(format!("the device {self}: {cause}")))
    }

    pub(crate) fn to_torch(self) -> Result<tch::Device> {
        Ok(match self.resolve()? {
            Self::Cuda(index) => tch::Device::Cuda(index),
            _ => tch::Device::Cpu,
        })
    }
}

/// Gives libtorch as many threads as genrekit may use from this one.
pub(crate) fn use_jobs() {
    let jobs = parallel::jobs() as i32;
    // Setting it throws away cached kernels.
    if tch::get_num_threads() != jobs {
        tch::set_num_threads(jobs);
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => (other
                .strip_prefix("cuda:")
                .and_then(|index| index.parse().ok())
                .map(Self::Cuda))
            .ok_or_else(|| {
                Error::parameter("device", format!("{text:?} is not auto, cpu, cuda or cuda:N"))
            }),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
        }
    }
}

impl TryFrom<String> for Device {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Device> for String {
    fn from(device: Device) -> Self {
        device.to_string()
    }
}

/// The type of the values that flow through a network in training. Weights, the optimizer and
/// prediction always use 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// bfloat16 on a GPU, and float32 on the CPU.
    #[default]
    Auto,
    /// 32 bits.
    Float32,
    /// 16 bits with the range of 32, so that gradients need no scaling.
    Bfloat16,
}

impl Precision {
    pub(crate) fn kind(self, device: tch::Device) -> Kind {
        let is_half = self == Self::Bfloat16 || (self == Self::Auto && device.is_cuda());
        if is_half { Kind::BFloat16 } else { Kind::Float }
    }
}
