"""Pages whose sliders look up points that were simulated beforehand."""
