//! A safe interface to liblzma.
#![allow(unsafe_code)]

use crate::pump::{Codec, Step};
use liblzma_sys as xz;
use std::mem::MaybeUninit;
use std::ptr;

pub use xz::{lzma_options_lzma as LzmaOptions, lzma_ret as Status};

pub const MOST_FILTERS: usize = 4;

fn checked(status: Status) -> Result<(), Status> {
    if status == xz::LZMA_OK { Ok(()) } else { Err(status) }
}

pub fn is_check_supported(check: i32) -> bool {
    // SAFETY: it takes any number.
    unsafe { xz::lzma_check_is_supported(check as _) != 0 }
}

/// The options that a preset stands for, if it is valid.
pub fn preset_options(preset: u32) -> Option<LzmaOptions> {
    // SAFETY: the struct has only numbers and raw pointers.
    unsafe {
        let mut options = std::mem::zeroed();
        (xz::lzma_lzma_preset(&mut options, preset) == 0).then_some(options)
    }
}

/// The layout of both `lzma_options_delta` and `lzma_options_bcj`: numbers, and then reserved zeros.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Words([u32; 10]);

/// The kind of options is the one that the id calls for.
pub struct Filter {
    id: u64,
    options: Options,
}

enum Options {
    Lzma(LzmaOptions),
    Other(Words),
}

#[derive(Clone, Copy, PartialEq)]
pub enum FilterKind {
    Lzma,
    Delta,
    /// One that makes the jumps in machine code compress better.
    Branch,
}

impl FilterKind {
    pub fn of(id: u64) -> Option<Self> {
        match id {
            xz::LZMA_FILTER_LZMA1 | xz::LZMA_FILTER_LZMA2 => Some(Self::Lzma),
            xz::LZMA_FILTER_DELTA => Some(Self::Delta),
            xz::LZMA_FILTER_X86..=xz::LZMA_FILTER_SPARC => Some(Self::Branch),
            _ => None,
        }
    }

    /// Which of the [`Words`] is the filter's one setting.
    fn setting(self) -> usize {
        usize::from(self == Self::Delta)
    }
}

impl Filter {
    pub fn lzma(id: u64, options: LzmaOptions) -> Self {
        assert!(FilterKind::of(id) == Some(FilterKind::Lzma) && options.preset_dict.is_null());
        Self { id, options: Options::Lzma(options) }
    }

    /// `setting` is a delta filter's distance, or a branch filter's offset.
    pub fn simple(id: u64, setting: u32) -> Self {
        let mut words = Words([0; 10]);
        match FilterKind::of(id) {
            Some(kind) if kind != FilterKind::Lzma => words.0[kind.setting()] = setting,
            _ => unreachable!("the caller has looked at the kind"),
        }
        Self { id, options: Options::Other(words) }
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn lzma_options(&self) -> Option<&LzmaOptions> {
        if let Options::Lzma(options) = &self.options { Some(options) } else { None }
    }

    pub fn setting(&self) -> Option<u32> {
        if let Options::Other(words) = &self.options { Some(words.0[FilterKind::of(self.id)?.setting()]) } else { None }
    }

    /// It points into `self`.
    fn raw(&self) -> xz::lzma_filter {
        let options = match &self.options {
            Options::Lzma(options) => ptr::from_ref(options).cast_mut().cast(),
            Options::Other(words) => ptr::from_ref(words).cast_mut().cast(),
        };
        xz::lzma_filter { id: self.id, options }
    }

    /// The options as a header holds them.
    pub fn encode(&self) -> Result<Vec<u8>, Status> {
        let mut size = 0;
        // SAFETY: the filter is valid, and the output has the size that the library asked for.
        unsafe {
            checked(xz::lzma_properties_size(&mut size, &self.raw()))?;
            let mut encoded = vec![0; size as usize];
            checked(xz::lzma_properties_encode(&self.raw(), encoded.as_mut_ptr())).map(|()| encoded)
        }
    }

    pub fn decode(id: u64, encoded: &[u8]) -> Result<Self, Status> {
        let kind = FilterKind::of(id).ok_or(xz::LZMA_OPTIONS_ERROR)?;
        let mut chain = [id, xz::LZMA_VLI_UNKNOWN].map(|id| xz::lzma_filter { id, options: ptr::null_mut() });
        // SAFETY: the library allocates options of the filter's kind, or none for a branch filter without an offset.
        // Only the fields that it sets for that filter are read.
        unsafe {
            checked(xz::lzma_properties_decode(&mut chain[0], ptr::null(), encoded.as_ptr(), encoded.len()))?;
            let filter = match chain[0].options {
                decoded if kind == FilterKind::Lzma => {
                    let (decoded, mut options) = (decoded.cast::<LzmaOptions>(), std::mem::zeroed::<LzmaOptions>());
                    options.dict_size = (*decoded).dict_size;
                    if id == xz::LZMA_FILTER_LZMA1 {
                        (options.lc, options.lp, options.pb) = ((*decoded).lc, (*decoded).lp, (*decoded).pb);
                    }
                    Self::lzma(id, options)
                }
                decoded if decoded.is_null() => Self::simple(id, 0),
                decoded => Self::simple(id, decoded.cast::<u32>().add(kind.setting()).read()),
            };
            xz::lzma_filters_free(chain.as_mut_ptr(), ptr::null());
            Ok(filter)
        }
    }
}

/// What a stream is to do.
pub enum Task<'a> {
    EncodePreset { preset: u32, check: i32 },
    EncodeXz { filters: &'a [Filter], check: i32 },
    EncodeAlone(&'a LzmaOptions),
    EncodeRaw(&'a [Filter]),
    DecodeAny { memory_limit: u64 },
    DecodeXz { memory_limit: u64 },
    DecodeAlone { memory_limit: u64 },
    DecodeRaw(&'a [Filter]),
}

pub struct Stream {
    raw: xz::lzma_stream,
    /// The kind of integrity check, once a decoder has read it.
    pub check: Option<i32>,
}

impl Stream {
    pub fn new(task: Task) -> Result<Self, Status> {
        const TELL_CHECK: u32 = xz::LZMA_TELL_ANY_CHECK | xz::LZMA_TELL_NO_CHECK;
        let end = || xz::lzma_filter { id: xz::LZMA_VLI_UNKNOWN, options: ptr::null_mut() };
        let chain = |filters: &[Filter]| filters.iter().map(Filter::raw).chain([end()]).collect::<Vec<_>>();
        // SAFETY: all zeros is a stream that has not begun. The library copies the options that it is given.
        unsafe {
            let mut stream = Self { raw: std::mem::zeroed(), check: None };
            let raw = &mut stream.raw;
            checked(match task {
                Task::EncodePreset { preset, check } => xz::lzma_easy_encoder(raw, preset, check as _),
                Task::EncodeXz { filters, check } => xz::lzma_stream_encoder(raw, chain(filters).as_ptr(), check as _),
                Task::EncodeAlone(options) => xz::lzma_alone_encoder(raw, options),
                Task::EncodeRaw(filters) => xz::lzma_raw_encoder(raw, chain(filters).as_ptr()),
                Task::DecodeAny { memory_limit } => xz::lzma_auto_decoder(raw, memory_limit, TELL_CHECK),
                Task::DecodeXz { memory_limit } => xz::lzma_stream_decoder(raw, memory_limit, TELL_CHECK),
                Task::DecodeAlone { memory_limit } => xz::lzma_alone_decoder(raw, memory_limit),
                Task::DecodeRaw(filters) => xz::lzma_raw_decoder(raw, chain(filters).as_ptr()),
            })?;
            Ok(stream)
        }
    }
}

// SAFETY: the library has written the room that it no longer offers.
unsafe impl Codec for Stream {
    /// Whether to end the stream.
    type Mode = bool;
    type Fault = Status;

    fn step(&mut self, input: &[u8], output: &mut [MaybeUninit<u8>], is_last: bool) -> Step<Status> {
        let raw = &mut self.raw;
        (raw.next_in, raw.avail_in) = (input.as_ptr(), input.len());
        (raw.next_out, raw.avail_out) = (output.as_mut_ptr().cast(), output.len());
        let is_complete = loop {
            // SAFETY: the stream is initialised, and stays within the two buffers.
            match unsafe { xz::lzma_code(raw, if is_last { xz::LZMA_FINISH } else { xz::LZMA_RUN }) } {
                // SAFETY: these statuses say that the check is known.
                xz::LZMA_GET_CHECK | xz::LZMA_NO_CHECK => self.check = Some(unsafe { xz::lzma_get_check(raw) } as i32),
                xz::LZMA_OK | xz::LZMA_BUF_ERROR => break Ok(false),
                xz::LZMA_STREAM_END => break Ok(true),
                status => break Err(status),
            }
        };
        Step { consumed: input.len() - raw.avail_in, produced: output.len() - raw.avail_out, is_complete }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is not used again. One that has not begun may be ended too.
        unsafe { xz::lzma_end(&mut self.raw) }
    }
}
