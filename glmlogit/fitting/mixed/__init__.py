"""The likelihood of a mixed model, and its maximum. Arrays in, arrays out.

    η = Xβ + offset + ZΛu,    u ~ N(0, I)

The random effects Λu have the covariance ΛΛᵀ, so a variance of 0 is an ordinary point. With
A = ZΛ and the rows' loss ℓ(η), score s and information w,

    h(u) = Σℓ + ‖u‖²/2,    H = AᵀWA + I,    loss = −log ∫ exp(−h(u)) du + a constant.
"""
