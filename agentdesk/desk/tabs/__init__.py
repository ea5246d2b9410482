"""The tabs of the detail pane. A new one subclasses `Tab` or `ReadTab`, and is listed in `panes/detail.py`."""
