"""The notes that each example carries, by block. Each fits a line or two of the window."""

NOTES = {
    "blackboard": {
        "Input": "Sixteen numbers and one 3×3 kernel, small enough to check by hand. "
        "Click an input cell to type another number, or press Page Down.",
        "Conv": "Double-click for the sum, and press Space to slide the kernel. "
        "Then click the card: set the padding to 1 for 4×4, and stride 2 halves that.",
        "ReLU": "Negative sums become zero. In the Conv's close-up, click a number of the kernel "
        "and type another: which cells survive?",
        "MaxPool": "The largest of each 2×2 patch wins. Give the Conv padding 1, "
        "then double-click here to see the four winners. Backward, above, sends the gradient back.",
    },
    "edges": {
        "Input": "A photo is three maps: red, green and blue. "
        "Press Page Down for the next photo, or Open under it for your own.",
        "Conv": "Six filters set by hand: upright, level and slanting edges, red against green, "
        "yellow against blue, and a blur. Double-click one.",
        "ReLU": "An edge from dark to light is positive, and one from light to dark negative. "
        "ReLU keeps only the first kind.",
        "MaxPool": "The strongest answer of each 2×2 patch is kept: a quarter of the numbers, "
        "and the edges are still there.",
    },
    "spikes": {
        "Input": "Where is the spike: at the start, in the middle or at the end? "
        "Change the samples, or press Page Down for the next signal.",
        "Conv": "A kernel slides along the signal, and answers where the signal looks like it. "
        "Double-click a map for its sum, then press Space.",
        "ReLU": "Negative answers become zero. Without such a bend, two convolutions in a row "
        "could do no more than one. Press Ctrl+B to bypass it.",
        "MaxPool 2": "Five values make two pairs and the fifth is dropped, so a spike at the very "
        "end vanishes here. Click the card: ceil mode keeps it.",
        "Dense": "The same kernels serve every position, so 57 parameters do. "
        "Tick Compare with an MLP in the Parameters tab: that needs 643.",
    },
    "moved-spikes": {
        "Input": "Up, down or double? It trains on spikes on the left and is tested on the right. "
        "In the Training tab, press Against an MLP.",
        "Conv": "The same kernels slide over every place, so what they learn on the left holds on "
        "the right.",
        "GlobalMaxPool": "It keeps how strongly each kernel answered, and forgets where. "
        "With Flatten instead, Dense would have to learn each place anew.",
    },
    "stacking": {
        "Input": "Small kernels can see far when they are stacked. Point at a cell of each block "
        "in turn: the samples that light up are its receptive field.",
        "Conv": "This kernel finds peaks, and makes 14 values of 16. "
        "Click the card: padding same keeps all 16, and stride 2 gives half as many.",
        "MaxPool": "Each cell now sees 4 samples, and neighbours lie 2 samples apart. "
        "So whatever follows takes steps twice as long.",
        "Conv 2": "Again only 3 weights, yet each cell sees 8 samples. Set the dilation to 2: "
        "the field grows to 12, with no more parameters.",
    },
    "pooling": {
        "Input": "Both pools halve this signal, and learn nothing. Tick Shared colour scale in the "
        "View menu and raise one sample: which shows it more?",
        "MaxPool": "The larger of each pair wins, so a peak may move within its pair unnoticed. "
        "Set the size to 3, and the tenth sample is left out.",
        "AveragePool": "Both values of a pair count, so peaks shrink and noise evens out. "
        "Add noise in the Input tab and compare the two pools.",
    },
    "tiny-digits": {
        "Input": "One convolution is enough to read most digits. "
        "Press Clear under the input, and draw a large 7.",
        "Conv": "Each of the 8 kernels makes one map. Double-click a map, then click a number of "
        "its kernel and type another.",
        "MaxPool": "Pooling forgives a small move, but not a large one. "
        "Shift the digit in the Input tab until the answer changes.",
        "Flatten": "Dense weighs each of these 1,352 values for each class. With GlobalAveragePool "
        "before Flatten, 13,530 parameters become 90.",
        "Dense": "Training made these weights. In the Training tab, tick reset and press Step a "
        "few times: the answer begins as a guess.",
    },
    "lenet": {
        "Input": "Press Clear under the input and draw a digit: every map follows the pen. "
        "Point at a map to see what feeds it, or double-click it.",
        "Conv": "Six 5×5 kernels each look for their own kind of edge. "
        "Double-click a map for its sum, and press Space to slide the kernel.",
        "MaxPool": "Keeping the largest of each 2×2 patch halves the maps. "
        "Try AveragePool in its place: thin strokes grow fainter.",
        "Conv 2": "These kernels combine edges into corners and curves. "
        "Click a map, then open the Why tab for the digits that excite it most.",
        "Dense": "Most of the parameters are here, though most of the work is in the convolutions. "
        "The Parameters tab has the counts.",
        "Softmax": "Scores become probabilities. Train with reset ticked to watch "
        "random kernels turn into edge finders. Undo brings these back.",
    },
    "classic": {
        "Input": "Two convolutions before the first pool, then two dense layers: a common first "
        "network. Draw a digit, then follow the notes.",
        "Conv": "Without padding, a 3×3 kernel makes 28 into 26. Click the card and try padding "
        "same, or stride 2. Dense then needs new training.",
        "Conv 2": "Two stacked 3×3 kernels see 5×5 pixels, with a bend in between. "
        "Point at a cell to see both patches.",
        "Dropout": "Here it changes nothing. In training it zeroes a quarter of its values at "
        "random, so that no later unit can rely on one of them.",
    },
    "tiny-resnet": {
        "Input": "Each residual group has an arc that goes round two convolutions. "
        "Unfold one to see it.",
        "Conv": "A stride of 2 halves the maps, so this network needs no MaxPool.",
        "BatchNorm": "In training it scales each channel by the batch's own mean and deviation. "
        "Afterwards it uses the averages that it stored.",
        "Add": "The two convolutions learn only a correction to what the arc carries. "
        "In the Backward view, the gradient returns along both ways.",
        "GlobalAveragePool": "One number for each map, whatever its size. Enlarge the input: "
        "the parameters stay the same, where Flatten would need more.",
    },
    "denoiser": {
        "Input": "A digit under noise. The target is the digit itself, so no labels are needed. "
        "Move the noise slider in the Input tab, or press Page Down.",
        "MaxPool 2": "At a quarter of the size, a kernel sees enough to tell a stroke from "
        "specks. But the fine detail is gone.",
        "Concat 2": "The skip arc brings the detail back, which makes this a U-Net. "
        "Without its arcs it would be a plain autoencoder.",
        "Sigmoid": "Each pixel's brightness, from 0 to 1. The loss is the mean squared error "
        "against the clean digit. Press Train to go on.",
    },
    "keywords": {
        "Input": "One second of sound. Click Live under it, choose the microphone and say a digit, "
        "or press Page Down for the next word.",
        "LogMel": "The sound as a picture: time runs across, and pitch downwards. "
        "Vowels are the strong bands near the top, and an s is a patch at the bottom.",
        "Conv": "From here on it is a picture like any other. These kernels find onsets, "
        "and tones that rise or fall.",
        "GlobalAveragePool": "The mean over time forgets when the word was said, so it may fall "
        "anywhere in the second.",
        "Softmax": "Ten digits and nothing, which made-up noise and silence taught it. "
        "Any other word is taken for the nearest digit.",
    },
    "fcn": {
        "Input": "A published classifier of time series, not yet trained. "
        "Open a data set in the Data tab, press Fit the network, then Train.",
        "Conv": "With padding same and no pooling, every map is as long as the signal. "
        "The even kernel gets its extra zero at the end.",
        "GlobalAveragePool": "Averaging over time keeps which patterns occur, not when. "
        "After training, Grad-CAM in the Why tab shows where they were.",
    },
}
