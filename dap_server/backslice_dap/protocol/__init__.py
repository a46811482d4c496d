"""The Debug Adapter Protocol itself: framing, messages and dispatch. It knows no debugger."""
