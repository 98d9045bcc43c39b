//! Reading little-endian fields in a `const`. A field that lies past the end reads as zeros.

#[inline]
pub(crate) const fn bytes_at<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    if let Some((_, rest)) = bytes.split_at_checked(at)
        && let Some(field) = rest.first_chunk()
    {
        return *field;
    }
    [0; N]
}

#[inline]
pub(crate) const fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes_at(bytes, at))
}
