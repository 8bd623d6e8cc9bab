import gc


# Django's own objects live for ever. Walking them at each full collection took a quarter of an import's time.
gc.freeze()
gc.set_threshold(20_000)
