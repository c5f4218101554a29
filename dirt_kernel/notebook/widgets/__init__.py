"""The widgets. Each is a thin Python class beside the JavaScript and CSS that draw it."""
