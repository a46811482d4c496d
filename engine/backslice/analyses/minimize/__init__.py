"""Makes a failing input small: IDTHDD from chapter 4 of Wang's thesis, and plain ddmin."""
