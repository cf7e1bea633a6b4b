"""An MLP and a GMM classifier of correct against incorrect phones.

scikit-learn is needed only for fitting. The parameters are stored and evaluated as NumPy arrays.
"""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fst_confuse.audio.phone_features import PhoneFeatures
from fst_confuse.errors import InputError, import_extra

GAUSSIANS_PER_CLASS = 3
HIDDEN_UNITS = 25
PRINCIPAL_COMPONENTS = 12  # the dimension of the GMM's input

FloatArray = NDArray[np.float64]


class PhoneClassifiers(NamedTuple):
    """The parameters of both classifiers. The field names are the keys of a stored verifier.

    Attributes:
        centre, scale: The mean and standard deviation that standardise each feature.
        axes: The PCA projection applied before the GMM, [feature, principal component].
        log_weights, means, whiteners: The GMM's log weights, means and Cholesky factors of the
            precision matrices, each [class, Gaussian, ...]. Class 0 is incorrect; 1 is correct.
        hidden, hidden_bias, output, output_bias: The weights and biases of the MLP's two layers.
    """

    centre: FloatArray
    scale: FloatArray
    axes: FloatArray
    log_weights: FloatArray
    means: FloatArray
    whiteners: FloatArray
    hidden: FloatArray
    hidden_bias: FloatArray
    output: FloatArray
    output_bias: FloatArray

    @classmethod
    def fit(cls, incorrect: PhoneFeatures, correct: PhoneFeatures, seed: int) -> "PhoneClassifiers":
        """Fit both classifiers, oversampling the smaller class to give equal priors."""
        mixture, neural_network, exceptions = (
            import_extra(f"sklearn.{name}", "audio")
            for name in ("mixture", "neural_network", "exceptions")
        )
        class_size = max(len(incorrect), len(correct))
        balanced = np.vstack(
            [np.resize(rows, (class_size, rows.shape[1])) for rows in (incorrect, correct)]
        )
        is_correct = np.arange(2 * class_size) >= class_size
        centre, scale = balanced.mean(axis=0), balanced.std(axis=0) + 1e-9
        standardized = (balanced - centre) / scale
        axes = np.linalg.eigh(standardized.T @ standardized)[1][:, -PRINCIPAL_COMPONENTS:]
        with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):
            mlp = neural_network.MLPClassifier(
                [HIDDEN_UNITS], "tanh", alpha=0.01, max_iter=100, random_state=seed
            ).fit(standardized, is_correct)
            gmms = []
            for class_rows in np.split(standardized @ axes, 2):
                gmm = mixture.GaussianMixture(
                    GAUSSIANS_PER_CLASS, reg_covar=0.05, random_state=seed
                )
                gmms.append(gmm.fit(class_rows))
        return cls(
            centre=centre,
            scale=scale,
            axes=axes,
            log_weights=np.log([gmm.weights_ for gmm in gmms]),
            means=np.array([gmm.means_ for gmm in gmms]),
            whiteners=np.array([gmm.precisions_cholesky_ for gmm in gmms]),
            hidden=mlp.coefs_[0],
            hidden_bias=mlp.intercepts_[0],
            output=mlp.coefs_[1],
            output_bias=mlp.intercepts_[1],
        )

    def compute_log_ratios(self, features: PhoneFeatures, classifier: str) -> FloatArray:
        """Return log p(features | correct) - log p(features | incorrect) for each phone."""
        if classifier not in ("neural", "mixture"):
            raise InputError(f"unknown classifier '{classifier}'; choose neural or mixture")
        standardized = (features - self.centre) / self.scale
        if classifier == "neural":
            activations = np.tanh(standardized @ self.hidden + self.hidden_bias)
            return np.ravel(activations @ self.output + self.output_bias)
        whitened = (standardized @ self.axes - self.means[:, :, None]) @ self.whiteners
        log_normalizers = self.log_weights + np.log(self.whiteners.diagonal(0, 2, 3)).sum(axis=2)
        log_densities = log_normalizers[..., None] - (whitened**2).sum(axis=3) / 2
        log_incorrect, log_correct = special.logsumexp(log_densities, axis=1)
        return np.asarray(log_correct - log_incorrect)
